# Installs the C library, after `cargo build --release`:  make -C crates/c install PREFIX=$HOME/.local

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# Where cargo has put the libraries.
BUILT ?= $(or $(CARGO_TARGET_DIR),../../target)/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)

.PHONY: install uninstall

install:
	@test -f "$(BUILT)/libwavelens_c.so" || { echo "no libwavelens_c.so in $(BUILT): run cargo build --release" >&2; exit 1; }
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(INCLUDEDIR)"
	install -m 755 "$(BUILT)/libwavelens_c.so" "$(DESTDIR)$(LIBDIR)"
	install -m 644 "$(BUILT)/libwavelens_c.a" "$(DESTDIR)$(LIBDIR)"
	install -m 644 include/wavelens.h "$(DESTDIR)$(INCLUDEDIR)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		wavelens.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/wavelens.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/wavelens.pc"

uninstall:
	rm -f "$(DESTDIR)$(LIBDIR)/libwavelens_c.so" "$(DESTDIR)$(LIBDIR)/libwavelens_c.a" \
		"$(DESTDIR)$(LIBDIR)/pkgconfig/wavelens.pc" "$(DESTDIR)$(INCLUDEDIR)/wavelens.h"
