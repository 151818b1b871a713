BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all test clean

all:
	cmake -S . -B $(BUILD)
	cmake --build $(BUILD) -j $(JOBS)

test: all
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

clean:
	rm -rf $(BUILD)
