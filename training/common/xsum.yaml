dataset_name: EdinburghNLP/xsum
