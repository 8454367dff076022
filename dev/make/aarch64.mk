# The library for Linux on aarch64, cross-compiled by Zig. Only `make release` and `make test-aarch64` need it.

ARM_TARGET := aarch64-unknown-linux-gnu
# The jar's crates. A build directory of its own lets this build run beside the host's.
ARM_CRATES := --workspace $(patsubst %,--exclude icekeel-%,catalog cli hadoop-conf hadoop-tables python table)
arm_cargo = rustup target add $(ARM_TARGET) && \
  env -u RUSTC_WORKSPACE_WRAPPER CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)-aarch64 PYTHONPATH=$(ICEKEEL_ZIG) \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER='qemu-aarch64 -L /usr/aarch64-linux-gnu' \
  $(ICEKEEL_ZIG)/bin/cargo-zigbuild $(1) --release --locked --target $(ARM_TARGET).2.17 $(ARM_CRATES)

.PHONY: arm-library test-aarch64

arm-library: $(ICEKEEL_ZIG)
	$(call arm_cargo,zigbuild) --lib
	install -D $(CARGO_TARGET_DIR)-aarch64/$(ARM_TARGET)/release/libicekeel.so $(ARM_LIBRARY)

# It needs Debian's qemu-user, libc6-arm64-cross and libgcc-s1-arm64-cross.
test-aarch64: $(ICEKEEL_ZIG)
	$(call arm_cargo,test)
