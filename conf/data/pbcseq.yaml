summary: Mayo Clinic biliary cirrhosis trial, log bilirubin over visits; bundled.
citation: "Murtaugh et al. 1994, Hepatology 20:126"
