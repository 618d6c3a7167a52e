setup();
a();
b();
c();
d();

{
  one();
}

{
  two();
}
