main: main.o
	$(FC) $(LDFLAGS) main.o -o $@ $(LDLIBS)

main.o: app/main.f90
	$(FC) $(FFLAGS) -c app/main.f90
