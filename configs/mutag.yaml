# Figure 1 on MUTAG. Grids and protocol default to the paper's.
dataset: MUTAG
pair_survey: true
