"""How far the geometric kernel is from halting on a collection of graphs."""

# Reports read these, and must not load the kernels to do so.
SURVEY_FORMAT = 1
# K_GR is summed to a relative 1e-10, so a survey lets an inequality be missed by this much of it.
SURVEY_SLACK = 1e-9
