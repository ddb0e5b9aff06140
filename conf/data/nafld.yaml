summary: Fatty liver disease and controls, HDL cholesterol over visits; bundled.
citation: "Allen et al. 2018, Hepatology 67:1726"
