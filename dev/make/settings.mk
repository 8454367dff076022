# The versions, places and commands that the Makefile uses.

# Downloads and the Rust build go here. Checkouts share it.
ICEKEEL_CACHE ?= $(HOME)/.cache/icekeel
export CARGO_TARGET_DIR ?= $(ICEKEEL_CACHE)/target

SHELL := bash
.SHELLFLAGS := -o pipefail -c

# `make … SPARK=3.5` works on another line, and SPARK_VERSION=3.5.0 runs its jar on another patch release.
SPARK := 4.1
LINES := $(if $(filter command,$(origin SPARK)),$(SPARK),3.4 3.5 4.0 4.1)

pom = $(shell sed -n '$(2)s:.*<$(1)>\(.*\)</$(1)>.*:\1:p' pom.xml | head -n 1)
line = $(or $(call pom,$(1),/<id>spark-$(SPARK)</$(comma)/<.profile>/),$(error SPARK must be 3.4$(comma) 3.5$(comma) 4.0 or 4.1))
comma := ,
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
export SPARK_SCALA_VERSION := $(call line,scala.binary)
SPARK_LINE := $(SPARK)_$(SPARK_SCALA_VERSION)
SPARK_VERSION := $(call line,spark.version)
HADOOP_VERSION := $(call line,hadoop.version)
ICEBERG_VERSION := $(call line,iceberg.newest)
OLDEST_ICEBERG_VERSION := $(call line,iceberg.oldest)
MVN := mvn --batch-mode --quiet --activate-profiles spark-$(SPARK)$(if $(filter 3.%,$(SPARK)),$(comma)scala-2.12) -Drevision=$(VERSION)
SUBMAKE := $(MAKE) --no-print-directory

LIBS := $(ICEKEEL_CACHE)/libs
export SPARK_HOME := $(ICEKEEL_CACHE)/pyspark-$(SPARK_VERSION)/pyspark
export ICEKEEL_JAR := $(CURDIR)/dist/icekeel-spark-$(SPARK_LINE)-$(VERSION).jar
export ICEKEEL_DEV_JAR := $(CURDIR)/dev/target/spark-$(SPARK)/icekeel-dev.jar
export ICEBERG_JAR := $(LIBS)/iceberg-spark-runtime-$(SPARK_LINE)-$(ICEBERG_VERSION).jar
export OLDEST_ICEBERG_JAR := $(LIBS)/iceberg-spark-runtime-$(SPARK_LINE)-$(OLDEST_ICEBERG_VERSION).jar
export MINICLUSTER_JAR := $(LIBS)/hadoop-client-minicluster-$(HADOOP_VERSION).jar
export TPCH_JAR := $(LIBS)/tpch-1.2.jar
export COMET_JAR := $(LIBS)/comet-spark-spark$(SPARK_LINE)-1.2.0.jar
export REST_CATALOG_LIBS := $(CURDIR)/dev/rest-catalog/target/dependency
export SECURE_CLUSTER_LIBS := $(CURDIR)/dev/secure-cluster/target/dependency
# Iceberg's bundle has most of Amazon's SDK. Hadoop's S3A needs two more parts of it, or in 3.3 the older SDK.
S3_ARTIFACTS := org.apache.iceberg:iceberg-aws-bundle:$(ICEBERG_VERSION) org.apache.hadoop:hadoop-aws:$(HADOOP_VERSION) \
  software.amazon.awssdk:apache-client:2.54.17 software.amazon.awssdk:s3-transfer-manager:2.54.17 \
  $(if $(filter 3.%,$(SPARK)),com.amazonaws:aws-java-sdk-bundle:1.12.262)
S3_LIBS := $(LIBS)/s3-$(firstword $(shell echo '$(S3_ARTIFACTS)' | cksum))
PYTHON_TOOLS := pyiceberg[pyarrow]==0.12.0 duckdb==2.0.1 polars==2.2.0 ruff==0.17.8 moto[s3]==5.2.7 flask~=3.1 flask-cors~=6.0 \
  pytest~=9.0 mypy~=1.19 hatchling~=1.27 trustme~=1.2 azure-storage-blob~=12.26
export ICEKEEL_PYTHON_TOOLS := $(ICEKEEL_CACHE)/python-$(firstword $(shell echo '$(PYTHON_TOOLS)' | cksum))
# An S3 server that checks signatures. It comes from conda-forge, and without micromamba its suite is skipped.
SEAWEEDFS := seaweedfs=4.18
HAS_CONDA := $(shell command -v micromamba)
export ICEKEEL_WEED := $(if $(HAS_CONDA),$(ICEKEEL_CACHE)/$(subst =,-,$(SEAWEEDFS))/bin/weed)
# JOB_JAVA=8 has the main job run on that Java, from conda-forge.
export JOB_JAVA_HOME := $(JOB_JAVA:%=$(ICEKEEL_CACHE)/openjdk-%)
export ICEKEEL_CLI := $(CURDIR)/dist/icekeel
export ICEKEEL_REPOSITORY := $(CURDIR)/target/repository-$(SPARK)
export ICEKEEL_LEDGER := $(CURDIR)/target/ledger
# The wheel, installed for the tests.
export ICEKEEL_PYTHON := $(CURDIR)/target/python
# The wheel with what it asks for and no more, beside the libraries that the manual has recipes for.
export ICEKEEL_FRESH_PYTHON := $(ICEKEEL_CACHE)/fresh-python
DATA_FRAMES := pandas==3.1.1 polars==2.2.0 duckdb==2.0.1 daft==0.7.26
export ICEKEEL_AZURITE := $(ICEKEEL_CACHE)/azurite-3.37.0/node_modules/.bin/azurite-blob
export ICEKEEL_FAKE_GCS := $(ICEKEEL_CACHE)/fake-gcs-server-1.56.1/fake-gcs-server
BUNDLE_LICENSES := $(ICEKEEL_CACHE)/cargo-bundle-licenses-5.0.0
export SPARK_LOCAL_IP := 127.0.0.1
export AWS_EC2_METADATA_DISABLED := true

PLATFORM := $(shell uname -sm | tr 'A-Z ' 'a-z-' | sed 's/x86_64/amd64/')
ifeq ($(shell uname -s),Linux)
ZIG := ziglang==0.15.2 cargo-zigbuild==0.24.1
export ICEKEEL_ZIG := $(ICEKEEL_CACHE)/zig-0.15.2-0.24.1
export RUSTC_WORKSPACE_WRAPPER := $(CURDIR)/dev/portable-rustc
endif
LIBRARY := jvm/target/native/$(PLATFORM)/libicekeel.so
ARM_LIBRARY := jvm/target/native/linux-aarch64/libicekeel.so
RUNTIME := $(SPARK_HOME) $(ICEBERG_JAR) $(MINICLUSTER_JAR)
RUFF := $(ICEKEEL_PYTHON_TOOLS)/bin/ruff
PYTHON := PYTHONPATH=$(ICEKEEL_PYTHON):$(ICEKEEL_PYTHON_TOOLS) python3
BUILT := $(CARGO_TARGET_DIR)/release
JAVA := java @dev/jvm.options
DEV_CLASSPATH := $(ICEKEEL_DEV_JAR):$(MINICLUSTER_JAR):$(SPARK_HOME)/jars/*
TEST_CLASSPATH := $(ICEKEEL_JAR):jvm/target/spark-$(SPARK)/test-classes:jvm/target/spark-$(SPARK)/test-libraries/*:$(REST_CATALOG_LIBS)/sqlite-jdbc.jar:$(DEV_CLASSPATH):$(TPCH_JAR):$(S3_LIBS)/*
