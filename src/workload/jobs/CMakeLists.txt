weft_library(jobs USES core topology program placement flows library ranks training traces)
