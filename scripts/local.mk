include scripts/bench/local.mk
