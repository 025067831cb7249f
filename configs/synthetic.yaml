# The offline demo: synthetic graphs whose classes differ only in longer walks.
dataset: synthetic
repetitions: 2
pair_survey: true
