# A project of docs/guides/slow-build.md.
CXXFLAGS = -O2

shapes: main.o area.o scale.o
	$(CXX) $^ -o $@

main.o area.o scale.o: shape.h
