# AttnGCN's starred rows drop texts of extreme length. The paper gives no bounds, so these are ours.
min_words: 100
max_words: 1000
evaluation:
  min_words: 100
  max_words: 1000
