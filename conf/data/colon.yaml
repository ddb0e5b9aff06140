summary: Trial of adjuvant chemotherapy for colon cancer, clinical variables; bundled.
citation: "Moertel et al. 1990, N Engl J Med 322:352"
