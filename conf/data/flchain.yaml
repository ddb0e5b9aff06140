summary: Serum free light chains and mortality in a population; bundled.
citation: "Dispenzieri et al. 2012, Mayo Clin Proc 87:517"
