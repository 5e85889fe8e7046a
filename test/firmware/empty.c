/* What is subtracted from the size of the other images. */
int main(void) { return 0; }
