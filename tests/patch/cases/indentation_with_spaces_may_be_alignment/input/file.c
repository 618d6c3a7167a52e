void f() {
	g(1,
	    2);
	stop();
}
