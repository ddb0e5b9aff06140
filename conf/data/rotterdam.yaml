summary: Breast cancer, Rotterdam tumour bank; bundled, with the clinical variables of gbsg.
citation: "Royston and Altman 2013, BMC Med Res Methodol 13:33"
