summary: Acute lymphoblastic leukaemia, expression with lineage and fusions; bundled.
citation: "Chiaretti et al. 2004, Blood 103:2771"
