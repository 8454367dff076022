# Runs each pair of Spark and Iceberg in the compatibility table. It needs micromamba, for the other Javas.

# Each is Spark's line, Iceberg's release and the main job's Java.
PAIRS := 3.4/1.5.2/8 3.5/1.5.2/8 3.5/1.6.1/8 3.5/1.7.1/11 3.5/1.8.1/11 3.5/1.9.2/17 3.5/1.10.2/17 3.5/1.11.0/17 \
  3.5/1.12.0/17 4.0/1.10.2/17 4.0/1.11.0/21 4.0/1.12.0/17 4.1/1.11.0/17 4.1/1.12.0/21
RANDOM_SUITES := DifferentialSuite RandomWritesSuite RandomQueriesSuite RandomJoinsSuite RandomLayoutsSuite RandomChangesSuite
MATRIX := target/matrix

.PHONY: test-matrix test-pair pair-inputs

# From 3.5.4 on, Spark frees vectors that Iceberg before 1.7.2 still uses, which crashes the JVM (SPARK-50235).
of_pair = $(SUBMAKE) $(join SPARK= ICEBERG_VERSION= JOB_JAVA=,$(subst /, ,$(1))) \
  $(if $(filter 3.5/1.5.% 3.5/1.6.% 3.5/1.7.1/%,$(1)),SPARK_VERSION=3.5.3)

# A pair that has passed is not run again until its jar changes.
test-matrix: jar
	@$(foreach pair,$(PAIRS),$(call of_pair,$(pair)) --old-file=libraries pair-inputs &&) true
	@$(SUBMAKE) --jobs=2 $(PAIRS:%=$(MATRIX)/%.log)
	@printf '| Spark | Iceberg | Java | Result |\n|---|---|---|---|\n'
	@failed=0; for pair in $(PAIRS); do \
	  result=$$(grep -E '^[0-9]+ passed, ' $(MATRIX)/$$pair.log || echo "did not run: see $(MATRIX)/$$pair.log"); \
	  echo "| $${pair//\// | } | $$result |"; \
	  [[ $$result == *', 0 failed'* ]] || { failed=1; touch --date=@0 $(MATRIX)/$$pair.log; }; \
	done; exit $$failed

$(MATRIX)/%.log: $(wildcard dist/*-$(VERSION).jar)
	@mkdir -p $(@D) && echo "Testing $*"
	@ICEKEEL_PORT=0 $(call of_pair,$*) --old-file=libraries test-pair > $@.partial 2>&1; mv $@.partial $@

pair-inputs: $(ICEKEEL_JAR) $(RUNTIME) $(TPCH_JAR) $(JOB_JAVA_HOME)
	@:

# The suites need Java 11, so on Java 8 only the jobs that they submit run.
test-pair: pair-inputs
	@$(if $(filter-out 8,$(JOB_JAVA)),PATH=$(JOB_JAVA_HOME)/bin:$$PATH) ICEKEEL_SEEDS=$(or $(ICEKEEL_SEEDS),1..3) \
	  $(call suites,$(ICEBERG_JAR),$(or $(SUITES),$(MAIN_JOB) $(RANDOM_SUITES)))
