extends: [attn-gcn.yaml, ../common/moderate-lengths.yaml]
