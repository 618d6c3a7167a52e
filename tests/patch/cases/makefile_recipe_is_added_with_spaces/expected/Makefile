all:
	cc a.c
test: all
	docker run app:1 -DX=1
	./run \
      --fast
ifdef X
  FLAGS = -g
endif
