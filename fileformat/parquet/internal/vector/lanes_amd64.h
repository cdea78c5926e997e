// LANES sets a mask of min(n, most) lanes, so that no loop needs a tail. It uses AX and R15.
#define LANES(n, most, k) \
	MOVQ    $most, AX;    \
	CMPQ    n, AX;        \
	CMOVQLT n, AX;        \
	MOVQ    $-1, R15;     \
	BZHIQ   AX, R15, AX;  \
	KMOVQ   AX, k
