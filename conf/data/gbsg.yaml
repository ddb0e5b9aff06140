summary: Breast cancer, a German trial; bundled, with the clinical variables of rotterdam.
citation: "Royston and Altman 2013, BMC Med Res Methodol 13:33"
