all:
	cc b.c

clean:
	rm a.out
