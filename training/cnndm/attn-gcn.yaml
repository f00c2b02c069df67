extends: [../common/attn-gcn.yaml, ../common/cnndm.yaml]
