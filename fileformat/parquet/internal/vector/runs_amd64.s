//go:build !purego

#include "textflag.h"
#include "lanes_amd64.h"

// The unpackers keep dst at DI with room for R8 values, the data from SI to R9, and the width
// in R10. HEADER reads the next run's, if it has one byte or two: its count goes to CX, whether
// it is bit-packed to the carry flag, and BX points at its contents.
#define HEADER \
	CMPQ    SI, R9;     \
	JAE     done;       \
	MOVBQZX (SI), CX;   \
	LEAQ    1(SI), BX;  \
	CMPQ    CX, $0x80;  \
	JB      small;      \
	MOVBQZX (BX), AX;   \
	CMPQ    AX, $0x80;  \
	JAE     done;       \
	SHLQ    $7, AX;     \
	LEAQ    -0x80(AX)(CX*1), CX; \
	INCQ    BX;         \
small:                  \
	SHRQ    $1, CX

// TAKE moves past a run of CX values that ends at DX, if all of it is there and fits.
#define TAKE \
	CMPQ DX, R9; \
	JA   done;   \
	CMPQ CX, R8; \
	JA   done;   \
	MOVQ DX, SI; \
	SUBQ CX, R8

#define START \
	MOVQ      dst_base+0(FP), DI;   \
	MOVQ      dst_len+8(FP), R8;    \
	MOVQ      data_base+24(FP), SI; \
	MOVQ      data_len+32(FP), R9;  \
	ADDQ      SI, R9;               \
	MOVQ      width+48(FP), R10;    \
	MOVQ      lanes+56(FP), AX;     \
	VMOVDQU64 (AX), Z1;             \
	VMOVDQU64 64(AX), Z2;           \
	MOVQ      $-1, AX;              \
	BZHIQ     R10, AX, AX

#define FINISH \
	MOVQ dst_len+8(FP), AX;    \
	SUBQ R8, AX;               \
	MOVQ AX, written+64(FP);   \
	SUBQ data_base+24(FP), SI; \
	MOVQ SI, used+72(FP);      \
	VZEROUPPER;                \
	RET

// func unpackLevels(dst, data []byte, width int, lanes *lanes) (written, used int)
TEXT ·unpackLevels(SB), NOSPLIT, $0-80
	START
	VPBROADCASTB AX, Z3

run:
	HEADER
	JCC   repeated
	MOVQ  CX, DX
	IMULQ R10, DX
	ADDQ  BX, DX
	SHLQ  $3, CX
	TAKE

unpack:
	LANES(CX, 64, K1)
	VPERMB         (BX), Z1, Z0
	VPMULTISHIFTQB Z0, Z2, Z0
	VPANDQ         Z3, Z0, Z0
	VMOVDQU8       Z0, K1, (DI)
	LEAQ           (BX)(R10*8), BX
	ADDQ           $64, DI
	SUBQ           $64, CX
	JG             unpack
	ADDQ           CX, DI
	JMP            run

repeated:
	LEAQ         1(BX), DX
	TAKE
	VPBROADCASTB (BX), Z0

repeat:
	LANES(CX, 64, K1)
	VMOVDQU8 Z0, K1, (DI)
	ADDQ     $64, DI
	SUBQ     $64, CX
	JG       repeat
	ADDQ     CX, DI
	JMP      run

done:
	FINISH

// func unpackIndexes(dst []int32, data []byte, width int, lanes *lanes) (written, used int)
TEXT ·unpackIndexes(SB), NOSPLIT, $0-80
	START
	VPBROADCASTD AX, Z3
	LEAQ         7(R10), R11
	ANDQ         $-8, R11    // the bits of a repeated value
	MOVQ         R11, R12
	SHRQ         $3, R12

run:
	HEADER
	JCC   repeated
	MOVQ  CX, DX
	IMULQ R10, DX
	ADDQ  BX, DX
	SHLQ  $3, CX
	TAKE

unpack:
	LANES(CX, 16, K1)
	VPERMB    (BX), Z1, Z0
	VPSRLVD   Z2, Z0, Z0
	VPANDD    Z3, Z0, Z0
	VMOVDQU32 Z0, K1, (DI)
	LEAQ      (BX)(R10*2), BX
	ADDQ      $64, DI
	SUBQ      $16, CX
	JG        unpack
	LEAQ      (DI)(CX*4), DI
	JMP       run

repeated:
	LEAQ         (BX)(R12*1), DX
	TAKE
	BZHIL        R11, (BX), AX
	VPBROADCASTD AX, Z0

repeat:
	LANES(CX, 16, K1)
	VMOVDQU32 Z0, K1, (DI)
	ADDQ      $64, DI
	SUBQ      $16, CX
	JG        repeat
	LEAQ      (DI)(CX*4), DI
	JMP       run

done:
	FINISH
