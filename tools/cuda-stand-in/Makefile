BUILD ?= ../../target/cuda-stand-in
# A product and a sum must round as the PTX says, and registers are read as any type.
CXXFLAGS = -std=c++20 -O2 -march=native -ffp-contract=off -fno-math-errno -fno-strict-aliasing -fPIC -fvisibility=hidden -Wall
DRIVER = driver decode arithmetic meetings run access

all: $(BUILD)/libcuda.so $(BUILD)/libnvrtc.so
$(BUILD)/libcuda.so: $(DRIVER:%=$(BUILD)/%.o)
	$(CXX) -shared -Wl,-z,nodelete -o $@ $^
$(BUILD)/libnvrtc.so: $(BUILD)/nvrtc.o
	$(CXX) -shared -Wl,-z,nodelete -o $@ $^ -ldl
$(BUILD)/%.o: %.cpp $(wildcard *.h)
	@mkdir -p $(BUILD)
	$(CXX) $(CXXFLAGS) -c -o $@ $<
