# Fetches what the builds and tests need, once for each cache.

install = rm -rf $(1) $(1).partial && python3 -m pip install --quiet --target $(1).partial $(2) && mv $(1).partial $(1)

$(SPARK_HOME):
	$(call install,$(@D),--no-deps --use-pep517 pyspark==$(SPARK_VERSION))

$(ICEKEEL_PYTHON_TOOLS):
	$(call install,$@,$(PYTHON_TOOLS:%='%'))

$(ICEKEEL_ZIG):
	$(call install,$@,$(ZIG))

$(ICEKEEL_CACHE)/%/bin/weed:
	micromamba create --quiet --yes --prefix $(ICEKEEL_CACHE)/$* --channel conda-forge $(SEAWEEDFS)

$(ICEKEEL_CACHE)/openjdk-%:
	micromamba create --quiet --yes --prefix $@ --channel conda-forge openjdk=$* || { rm -rf $@; false; }

fetch = $(MVN) --non-recursive dependency:copy -DoutputDirectory=$(or $(2),$(LIBS)) -Dartifact=$(1)

$(S3_LIBS):
	$(foreach artifact,$(S3_ARTIFACTS),$(call fetch,$(artifact),$@.partial) &&) mv $@.partial $@

$(LIBS)/iceberg-spark-runtime-$(SPARK_LINE)-%.jar:
	$(call fetch,org.apache.iceberg:iceberg-spark-runtime-$(SPARK_LINE):$*)

$(LIBS)/hadoop-client-minicluster-%.jar:
	$(call fetch,org.apache.hadoop:hadoop-client-minicluster:$*)

$(LIBS)/tpch-%.jar:
	$(call fetch,io.trino.tpch:tpch:$*)

$(LIBS)/comet-spark-spark$(SPARK_LINE)-%.jar:
	$(call fetch,org.apache.datafusion:comet-spark-spark$(SPARK_LINE):$*)

$(CURDIR)/dev/%/target/dependency: dev/%/pom.xml
	rm -rf $@
	$(MVN) --file $< dependency:copy-dependencies

$(ICEKEEL_CACHE)/azurite-%/node_modules/.bin/azurite-blob:
	npm install --silent --prefix $(ICEKEEL_CACHE)/azurite-$* azurite@$*

$(ICEKEEL_CACHE)/fake-gcs-server-%/fake-gcs-server:
	GOBIN=$(@D) go install github.com/fsouza/fake-gcs-server@v$*

$(ICEKEEL_CACHE)/cargo-bundle-licenses-%:
	env -u RUSTC_WORKSPACE_WRAPPER -u CARGO_TARGET_DIR cargo install --locked --root $@ cargo-bundle-licenses@$*
