all: build
build:
	CGO_ENABLED=0 touch out
	$(DOCKER) run img:tag
	export A=1; ./run
ifdef X
  $(RULES)
endif
