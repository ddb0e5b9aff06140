summary: Bladder cancer and normal tissue in five batches; bundled.
citation: "Dyrskjot et al. 2004, Cancer Res 64:4040"
