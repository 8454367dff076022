## Needs Rust, Java 17, Maven and pip. SPARK=3.4, 3.5, 4.0 or 4.1 picks one Spark line for any target.
##
## make demo             Writes and reads a table on a local HDFS, with Icekeel and without.
## make jar              Builds the jar of each Spark line in dist/.
## make install          Puts the jar in the local Maven repository, for --packages.
## make cli              Builds dist/icekeel.
## make wheel            Builds the Python package in dist/.
## make release          Builds all of these, with the library for aarch64 in the jars too.
##
## make lint             Runs the formatters' checks, the linters and the type checker.
## make format           Formats the code.
## make docs             Writes the pages that are generated from the code.
## make licenses         Writes the notices of the libraries that are linked.
##
## make test             Runs all that CI runs. Its parts follow.
## make test-rust        Runs the Rust tests.
## make test-python      Runs the tests of the Python package and the command line.
## make test-jvm         Runs the JVM suites, or those in SUITES.
## make test-kerberos    Runs the suite that needs a KDC.
##
## make test-other-lines Runs the main job on the other Spark lines.
## make test-matrix      Runs the main job and the random suites on each pair of Spark and Iceberg.
## make test-aarch64     Runs the Rust tests for aarch64, under QEMU.
## make test-stores      Runs the tests of Azure and Google Cloud Storage, on their emulators.
## make test-patches     Runs the sweep of nested nulls on each line's first and latest release.
## make test-memory      Runs the suites of memory at full size and with more seeds, and a soak of one executor.
## make test-iceberg     Runs Iceberg's own suites with the plugin on.
## make bench            Compares engines. See docs/performance.md.
## make bench-cli        Compares the command line with DuckDB, and Python's reader with PyIceberg's.
## make cluster          Starts HDFS for use by hand.
## make help             Prints this list.

include dev/make/settings.mk

.PHONY: jar line-jar install cli wheel release licenses demo test test-rust test-python test-stores test-jvm test-reads test-rest test-storage \
  test-kerberos test-caps test-oldest-iceberg test-main-job test-oldest-line test-nested-nulls \
  test-planner test-other-lines test-patches test-memory test-iceberg lint format docs bench bench-cli cluster help claim-target libraries programs

jar:
	@$(foreach line,$(LINES),$(SUBMAKE) line-jar SPARK=$(line) &&) true

help:
	@sed -n 's/^## \{0,1\}//p' Makefile

line-jar: $(ICEKEEL_JAR)
	@:

# For `--packages`.
publish = $(MVN) --non-recursive install:install-file -Dfile=$(ICEKEEL_JAR) -DgroupId=io.icekeel \
  -DartifactId=icekeel-spark-$(SPARK_LINE) -Dversion=$(VERSION) -Dpackaging=jar -DgeneratePom $(1:%=-DlocalRepositoryPath=%)

install: $(ICEKEEL_JAR)
	$(call publish,$(REPOSITORY))

$(ICEKEEL_REPOSITORY): $(ICEKEEL_JAR)
	rm -rf $@
	@$(call publish,$@)

cli: $(ICEKEEL_CLI)

wheel: $(ICEKEEL_PYTHON)

release: $(LIBRARY)
	@$(SUBMAKE) arm-library
	@$(SUBMAKE) jar cli wheel

SHADED := com.google.protobuf:protobuf-java:$(call pom,protobuf.version) org.scala-lang.modules:scala-collection-compat_2.12:2.13.0

licenses: $(BUNDLE_LICENSES)
	rm -rf target/shaded && $(foreach artifact,$(SHADED),$(call fetch,$(artifact),target/shaded) &&) true
	PATH=$</bin:$$PATH python3 dev/licenses.py target/shaded/*.jar

demo: $(ICEKEEL_JAR) $(RUNTIME)
	@$(JAVA) -cp '$(DEV_CLASSPATH)' io.icekeel.dev.Demo

SUITE_INPUTS := $(ICEKEEL_JAR) $(RUNTIME) $(REST_CATALOG_LIBS) $(S3_LIBS) $(TPCH_JAR) $(ICEKEEL_PYTHON) $(ICEKEEL_CLI) \
  $(ICEKEEL_LEDGER) $(ICEKEEL_REPOSITORY) $(ICEKEEL_FRESH_PYTHON)

# A JVM of suites often waits, so it takes three to fill two cores. With their inputs built, the longest start first.
test: test-rust jar $(SUITE_INPUTS) $(ICEKEEL_WEED)
	@$(SUBMAKE) --jobs=3 --old-file=libraries --old-file=programs \
	  test-rest test-reads test-storage test-caps test-kerberos test-oldest-iceberg test-oldest-line test-python

test-rust: claim-target
	cargo test --release --locked

PYTEST := $(PYTHON) -m pytest --quiet -p no:cacheprovider

test-python: $(ICEKEEL_PYTHON) $(ICEKEEL_CLI) $(ICEKEEL_JAR)
	$(PYTEST) python/tests --ignore python/tests/test_stores.py

# It needs npm and Go.
test-stores: $(ICEKEEL_PYTHON) $(ICEKEEL_CLI) $(ICEKEEL_AZURITE) $(ICEKEEL_FAKE_GCS)
	$(PYTEST) python/tests/test_stores.py

# SUITES picks suites, or tests as Suite:words. The oldest Iceberg gets those that depend on its release.
OLDEST_SUITES := $(or $(SUITES),ScanSuite TypesSuite PushdownSuite:pages PushdownSuite:EXPLAIN DeletesSuite LocalitySuite DifferencesSuite LenienceSuite:another_size DepthSuite:cancelled WriteSuite WriteTypesSuite StatementsSuite KeysSuite NetSuite GateSuite CatalogSuite BridgeSuite:forced BridgeSuite:custom StockSparkSuite:are_enough)
# The options are in the environment, so that the Spark jobs and servers that a test starts get them too.
suites = ICEBERG_JAR=$(1) JDK_JAVA_OPTIONS=@$(CURDIR)/dev/test-jvm.options \
  $(JAVA) -Xms2g -Xmx6g $(3) -cp '$(1):$(TEST_CLASSPATH)' io.icekeel.support.RunSuites $(2)

# The suites of storage's faults have short timeouts, so the others give way to them.
test-reads test-rest test-caps test-oldest-iceberg test-main-job test-planner test-nested-nulls: JAVA := nice -n 3 $(JAVA)

test-jvm test-reads test-rest test-caps test-storage test-memory: $(SUITE_INPUTS)

test-jvm test-storage: $(ICEKEEL_WEED)

test-jvm:
	@$(call suites,$(ICEBERG_JAR),$(SUITES))

# The four parts of test-jvm.
test-reads:
	@$(call suites,$(ICEBERG_JAR),read)

test-rest:
	@ICEKEEL_PORT=20504 $(call suites,$(ICEBERG_JAR),-read -memory -exchange -storage -tools)

test-caps:
	@ICEKEEL_PORT=20505 $(call suites,$(ICEBERG_JAR),memory exchange)

test-storage:
	@ICEKEEL_PORT=20502 $(call suites,$(ICEBERG_JAR),storage tools)

# Runs a command with the places of Kerberos's files set, for `Realm` to fill.
IN_REALM := realm=$$(mktemp -d) && trap 'rm -rf $$realm' EXIT && \
  KRB5_CONFIG=$$realm/krb5.conf KRB5CCNAME=FILE:$$realm/tickets HADOOP_TOKEN_FILE_LOCATION=$$realm/tokens

# Hadoop's login and Kerberos's files belong to a whole process, so this suite has its own.
test-kerberos: $(ICEKEEL_JAR) $(RUNTIME) $(SECURE_CLUSTER_LIBS) $(ICEKEEL_CLI) $(ICEKEEL_LEDGER)
	@$(IN_REALM) $(call suites,$(ICEBERG_JAR),$(or $(SUITES),KerberosSuite))

# This lane also has the JVM check each JNI call. Some misuses draw only a warning, so awk makes those fail.
test-oldest-iceberg: $(ICEKEEL_JAR) $(RUNTIME) $(OLDEST_ICEBERG_JAR) $(REST_CATALOG_LIBS)
	@ICEKEEL_PORT=20501 $(call suites,$(OLDEST_ICEBERG_JAR),$(OLDEST_SUITES),-Xcheck:jni) | \
	  awk '{ print; fflush() } /^(WARNING|Warning).*(in native method|JNI)/ { misuses++ } END { exit misuses > 0 }'

# The oldest pair runs the main job. Spark 3.5 then runs what depends on a line's expressions and planner.
test-oldest-line:
	@$(SUBMAKE) test-main-job SPARK=3.4 $(if $(HAS_CONDA),JOB_JAVA=8)
	@$(SUBMAKE) test-planner SPARK=3.5

# The planner's suites expect the row-level plans of Spark 3.5 and later.
test-other-lines:
	@$(foreach line,$(filter-out $(SPARK),$(LINES)),\
	  $(SUBMAKE) test-main-job $(if $(filter-out 3.4,$(line)),test-planner) SPARK=$(line) &&) true

# Spark's handling of nested nulls differs between patch releases, so this runs each line's first and latest.
test-patches:
	@$(foreach line,$(LINES),$(foreach patch,SPARK_VERSION=$(line).0 SPARK=$(line),\
	  $(SUBMAKE) test-nested-nulls SPARK=$(line) $(patch) &&)) true

# The soak watches the process grow, so its heap is resident from the start.
test-memory:
	@ICEKEEL_FULL_SIZE=1 ICEKEEL_SEEDS=$(or $(ICEKEEL_SEEDS),1..30) $(call suites,$(ICEBERG_JAR),$(or $(SUITES),memory))
	@$(call suites,$(ICEBERG_JAR),SoakSuite,-Xms6g -XX:+AlwaysPreTouch)

test-nested-nulls: $(ICEKEEL_JAR) $(RUNTIME)
	@ICEKEEL_PORT=20503 $(call suites,$(ICEBERG_JAR),NestedNullsSuite)

MAIN_JOB := StockSparkSuite:are_enough StockSparkSuite:other_statements

test-main-job: $(ICEKEEL_JAR) $(RUNTIME) $(JOB_JAVA_HOME)
	@ICEKEEL_PORT=20503 $(call suites,$(ICEBERG_JAR),$(MAIN_JOB) StockSparkSuite:another_line LibrarySuite:bytecode BuildsSuite)

test-planner: $(ICEKEEL_JAR) $(RUNTIME)
	@ICEKEEL_PORT=20503 $(call suites,$(ICEBERG_JAR),StockSparkSuite:are_enough RolloutSuite DryRunSuite StatementsSuite:merge-on-read PlansSuite:stream NetSuite DifferencesSuite ExchangeSuite KeysSuite FunctionsSuite \
	  FinalAggregateSuite:reused LateFiltersSuite:skips AskingSuite:write OperatorsSuite:each_group JoinSuite:AQE JoinSuite:refused RuntimeFilterSuite \
	  RewriteSuite:only_the_rows RewriteSuite:merge-on-read PatchSuite:flat RandomChangesSuite)

# Iceberg's own suites. Their results are kept until the jar changes, or with RERUN=failed beyond that.
test-iceberg: target/iceberg-tests $(SPARK_HOME) $(CURDIR)/dev/iceberg-tests/target/dependency
	@SUITES='$(SUITES)' python3 dev/iceberg-tests/compare.py $<

target/iceberg-tests: $(ICEKEEL_JAR)
	$(if $(RERUN),,rm -rf $@ &&) mkdir -p $@

# `cargo clippy` would check every dependency anew. As the compiler of our crates alone, it takes those built.
CLIPPY := RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings cargo build --release --locked --all-targets \
  $(patsubst native/%,--config profile.release.package.icekeel-%.opt-level=0,$(wildcard native/*))

# The Scala and Java compilers' own lints fail the build of the jar.
lint: claim-target jar $(ICEKEEL_PYTHON_TOOLS)
	cargo fmt --check
	$(CLIPPY)
	$(MVN) spotless:check
	$(RUFF) check --no-cache dev python
	$(RUFF) format --no-cache --check dev python
	$(PYTHON) -m mypy --cache-dir target/mypy python/icekeel python/build_hook.py

format: $(ICEKEEL_PYTHON_TOOLS)
	cargo fmt
	$(MVN) spotless:apply
	$(RUFF) format --no-cache dev python

docs: $(ICEKEEL_JAR) $(RUNTIME)
	$(JAVA) -cp '$(TEST_CLASSPATH)' io.icekeel.support.ReferencePages

# See docs/performance.md for CASES, RUNS, ENGINES, KERBEROS, COMET and RECORD.
bench: $(ICEKEEL_JAR) $(RUNTIME) $(TPCH_JAR) $(if $(COMET),$(COMET_JAR) $(OLDEST_ICEBERG_JAR)) $(if $(KERBEROS),$(SECURE_CLUSTER_LIBS))
	@$(if $(KERBEROS),$(IN_REALM) HADOOP_CONF_DIR=$$realm/conf) $(JAVA) -cp '$(DEV_CLASSPATH):$(TPCH_JAR)' io.icekeel.dev.bench.Bench $(ICEKEEL_CACHE)/bench

bench-cli: $(ICEKEEL_CLI) $(ICEKEEL_PYTHON)
	@$(SUBMAKE) bench COMET=1 CASES=sums,copy,position-deletes,small-files,flat-tenth ENGINES=,
	@$(PYTHON) dev/bench_cli.py $(ICEKEEL_CLI) $(ICEKEEL_CACHE)/bench/local/bench/lineitem && echo
	@$(PYTHON) dev/bench_python.py $(ICEKEEL_CACHE)/bench/local/bench

cluster: $(ICEKEEL_JAR) $(RUNTIME)
	@$(JAVA) -cp '$(DEV_CLASSPATH)' io.icekeel.dev.RunCluster $(ICEKEEL_CACHE)/cluster

# Cargo goes by file times, so it could take another checkout's build of our crates for this one's.
claim-target: $(ICEKEEL_ZIG)
	@if [ "$$(cat $(CARGO_TARGET_DIR)/checkout 2>/dev/null)" != "$(CURDIR)" ]; then \
	  mkdir -p $(CARGO_TARGET_DIR) && rm -rf $(CARGO_TARGET_DIR)/release/.fingerprint/icekeel-* && \
	  echo "$(CURDIR)" > $(CARGO_TARGET_DIR)/checkout; \
	fi

# Each build takes the whole workspace, so that dependencies have one set of features and are compiled once.
libraries: claim-target
	@cargo build --release --locked --lib

programs: libraries
	@cargo build --release --locked --bins --examples

update = mkdir -p $(@D) && (cmp -s $(1) $@ || cp --remove-destination $(1) $@)

# A library for another platform must not outlive the code that it was built from.
$(LIBRARY): libraries
	@cmp -s $(BUILT)/$(@F) $@ || rm -rf jvm/target/native jvm/target/*/classes/io/icekeel/native
	@$(call update,$(BUILT)/$(@F))

target/libicekeel_python.so: libraries
	@$(call update,$(BUILT)/$(@F))

$(ICEKEEL_CLI): programs
	@$(call update,$(BUILT)/$(@F))

$(ICEKEEL_LEDGER): programs
	@$(call update,$(BUILT)/examples/$(@F))

$(ICEKEEL_PYTHON): target/libicekeel_python.so pyproject.toml licenses/python.txt $(wildcard python/*.py python/icekeel/*.py*) $(ICEKEEL_PYTHON_TOOLS)
	rm -f dist/*.whl
	ICEKEEL_PYTHON_LIBRARY=$< $(PYTHON) -m hatchling build --target wheel
	$(call install,$@,--no-deps dist/*.whl)

$(ICEKEEL_FRESH_PYTHON): $(ICEKEEL_PYTHON)
	python3 -m venv --clear $@
	$@/bin/pip install --quiet --no-compile --disable-pip-version-check dist/*.whl $(DATA_FRAMES) || { rm -rf $@; false; }

# Maven keeps the source of a message that was removed, which then no longer compiles.
$(ICEKEEL_JAR): $(LIBRARY) $(wildcard $(ARM_LIBRARY) pom.xml */pom.xml) $(shell find proto settings/keys.txt licenses/jar.txt jvm/src dev/src)
	$(if $(filter proto/%,$?),rm -rf $(addprefix jvm/target/spark-$(SPARK)/,generated-sources protobuf-maven-plugin))
	$(MVN) package
	@touch $@

include dev/make/aarch64.mk dev/make/downloads.mk dev/make/matrix.mk
