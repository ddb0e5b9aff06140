summary: Stool microbiome of lean and obese twins, counts of genera; bundled.
citation: "Turnbaugh et al. 2009, Nature 457:480; Holmes et al. 2012, PLoS ONE 7:e30126"
