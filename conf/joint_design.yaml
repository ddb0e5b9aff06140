# The families on which the joining of cohorts was designed, and those kept for testing it: all that have
# several cohorts with different samples and with known classes. Drawn before any score of a joined family was
# seen: the first 4 of numpy.random.default_rng(0).permutation(sorted(families)).
design: [glioma, hgsoc, ibd, ovarian]
test: [amlgen, breast, metabric, sepsis]
# Each revision of the joining that is scored on the test families makes them a little less unseen.
scoring: second
