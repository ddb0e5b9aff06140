summary: TCGA adrenocortical carcinoma; bundled, with a preselected panel of genes.
citation: "Zheng et al. 2016, Cancer Cell 29:723"
