//go:build !purego

#include "textflag.h"
#include "lanes_amd64.h"

DATA iota<>+0(SB)/8, $0x0706050403020100
DATA iota<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL iota<>(SB), RODATA|NOPTR, $16

// func between(mask, src []byte, low, span byte) int
TEXT ·between(SB), NOSPLIT, $0-64
	MOVQ         mask_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	MOVBLZX      low+48(FP), AX
	VPBROADCASTB AX, Z1
	MOVBLZX      span+49(FP), AX
	VPBROADCASTB AX, Z2
	MOVL         $1, AX
	VPBROADCASTB AX, Z3
	XORQ         DX, DX

loop:
	LANES(CX, 64, K1)
	VMOVDQU8.Z (SI), K1, Z0
	VPSUBB     Z1, Z0, Z0
	VPCMPUB    $2, Z2, Z0, K1, K2
	VMOVDQU8.Z Z3, K2, Z0
	VMOVDQU8   Z0, K1, (DI)
	KMOVQ      K2, AX
	POPCNTQ    AX, AX
	ADDQ       AX, DX
	ADDQ       $64, SI
	ADDQ       $64, DI
	SUBQ       $64, CX
	JG         loop
	MOVQ       DX, ret+56(FP)
	VZEROUPPER
	RET

// func within32(mask []byte, values []int32, low, span int32, invert byte)
TEXT ·within32(SB), NOSPLIT, $0-57
	MOVQ         mask_base+0(FP), DI
	MOVQ         values_base+24(FP), SI
	MOVQ         values_len+32(FP), CX
	MOVL         low+48(FP), AX
	VPBROADCASTD AX, Z1
	MOVL         span+52(FP), AX
	VPBROADCASTD AX, Z2
	MOVBLZX      invert+56(FP), AX
	VPBROADCASTB AX, X3
	XORL         $1, AX
	VPBROADCASTB AX, X4

loop:
	LANES(CX, 16, K1)
	VMOVDQU32.Z (SI), K1, Z0
	VPSUBD      Z1, Z0, Z0
	VPCMPUD     $2, Z2, Z0, K2
	VPBLENDMB   X4, X3, K2, X0
	VMOVDQU8    X0, K1, (DI)
	ADDQ        $64, SI
	ADDQ        $16, DI
	SUBQ        $16, CX
	JG          loop
	VZEROUPPER
	RET

// func within64(mask []byte, values []int64, low, span int64, invert byte)
TEXT ·within64(SB), NOSPLIT, $0-65
	MOVQ         mask_base+0(FP), DI
	MOVQ         values_base+24(FP), SI
	MOVQ         values_len+32(FP), CX
	MOVQ         low+48(FP), AX
	VPBROADCASTQ AX, Z1
	MOVQ         span+56(FP), AX
	VPBROADCASTQ AX, Z2
	MOVBLZX      invert+64(FP), AX
	VPBROADCASTB AX, X3
	XORL         $1, AX
	VPBROADCASTB AX, X4

loop:
	LANES(CX, 8, K1)
	VMOVDQU64.Z (SI), K1, Z0
	VPSUBQ      Z1, Z0, Z0
	VPCMPUQ     $2, Z2, Z0, K2
	VPBLENDMB   X4, X3, K2, X0
	VMOVDQU8    X0, K1, (DI)
	ADDQ        $64, SI
	ADDQ        $8, DI
	SUBQ        $8, CX
	JG          loop
	VZEROUPPER
	RET

// func positions(dst []int32, mask []byte) int
TEXT ·positions(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         mask_base+24(FP), SI
	MOVQ         mask_len+32(FP), CX
	VPMOVZXBD    iota<>(SB), Z1
	MOVL         $16, AX
	VPBROADCASTD AX, Z2
	XORQ         DX, DX

loop:
	LANES(CX, 16, K1)
	VMOVDQU8.Z    (SI), K1, X0
	VPTESTMB      X0, X0, K2
	VPCOMPRESSD.Z Z1, K2, Z0
	VMOVDQU32     Z0, K1, (DI)(DX*4)
	KMOVW         K2, AX
	POPCNTL       AX, AX
	ADDQ          AX, DX
	VPADDD        Z2, Z1, Z1
	ADDQ          $16, SI
	SUBQ          $16, CX
	JG            loop
	MOVQ          DX, ret+48(FP)
	VZEROUPPER
	RET

// func largest(indexes []int32) uint32
TEXT ·largest(SB), NOSPLIT, $0-28
	MOVQ   indexes_base+0(FP), SI
	MOVQ   indexes_len+8(FP), CX
	VPXORD Z0, Z0, Z0

loop:
	LANES(CX, 16, K1)
	VMOVDQU32.Z (SI), K1, Z1
	VPMAXUD     Z1, Z0, Z0
	ADDQ        $64, SI
	SUBQ        $16, CX
	JG          loop
	VALIGND     $8, Z0, Z0, Z1
	VPMAXUD     Z1, Z0, Z0
	VALIGND     $4, Z0, Z0, Z1
	VPMAXUD     Z1, Z0, Z0
	VALIGND     $2, Z0, Z0, Z1
	VPMAXUD     Z1, Z0, Z0
	VALIGND     $1, Z0, Z0, Z1
	VPMAXUD     Z1, Z0, Z0
	VMOVD       X0, AX
	MOVL        AX, ret+24(FP)
	VZEROUPPER
	RET

// The spreads go from the last rows to the first, so they can work in place. BACK takes the
// values at DI, their count in DX, and the flags at SI with their count in CX. It leaves the
// first row of the last step in CX, and that step's lanes in K1.
#define BACK(step) \
	MOVQ CX, BX;       \
	ANDQ $-step, CX;   \
	SUBQ CX, BX;       \
	LANES(BX, step, K1)

// PRESENT puts the rows that have a value in K2, and takes their count from DX.
#define PRESENT \
	VMOVDQU8.Z (SI)(CX*1), K1, X0; \
	VPTESTMB   X0, X0, K2;         \
	KMOVW      K2, AX;             \
	POPCNTL    AX, AX;             \
	SUBQ       AX, DX

// func spread32(values []uint32, present int, valid []byte)
TEXT ·spread32(SB), NOSPLIT, $0-56
	MOVQ values_base+0(FP), DI
	MOVQ present+24(FP), DX
	MOVQ valid_base+32(FP), SI
	MOVQ valid_len+40(FP), CX
	BACK(16)

loop:
	PRESENT
	JL          done
	VPEXPANDD.Z (DI)(DX*4), K2, Z0
	VMOVDQU32   Z0, K1, (DI)(CX*4)
	KXNORW      K0, K0, K1
	SUBQ        $16, CX
	JGE         loop

done:
	VZEROUPPER
	RET

// func spread64(values []uint64, present int, valid []byte)
TEXT ·spread64(SB), NOSPLIT, $0-56
	MOVQ  values_base+0(FP), DI
	MOVQ  present+24(FP), DX
	MOVQ  valid_base+32(FP), SI
	MOVQ  valid_len+40(FP), CX
	BACK(8)
	MOVL  $0xff, BX

loop:
	PRESENT
	JL          done
	VPEXPANDQ.Z (DI)(DX*8), K2, Z0
	VMOVDQU64   Z0, K1, (DI)(CX*8)
	KMOVW       BX, K1
	SUBQ        $8, CX
	JGE         loop

done:
	VZEROUPPER
	RET

// func spreadEnds(offsets []int32, present int, valid []byte)
// Ends ascend, so a NULL's is the greatest before it.
TEXT ·spreadEnds(SB), NOSPLIT, $0-56
	MOVQ offsets_base+0(FP), DI
	MOVQ present+24(FP), DX
	MOVQ valid_base+32(FP), SI
	MOVQ valid_len+40(FP), CX
	BACK(16)

loop:
	PRESENT
	JL           done
	VPBROADCASTD (DI)(DX*4), Z2
	VMOVDQA32    Z2, Z0
	VPEXPANDD    4(DI)(DX*4), K2, Z0
	VALIGND      $15, Z2, Z0, Z1
	VPMAXSD      Z1, Z0, Z0
	VALIGND      $14, Z2, Z0, Z1
	VPMAXSD      Z1, Z0, Z0
	VALIGND      $12, Z2, Z0, Z1
	VPMAXSD      Z1, Z0, Z0
	VALIGND      $8, Z2, Z0, Z1
	VPMAXSD      Z1, Z0, Z0
	VMOVDQU32    Z0, K1, 4(DI)(CX*4)
	KXNORW       K0, K0, K1
	SUBQ         $16, CX
	JGE          loop

done:
	VZEROUPPER
	RET

// func candidate(text []byte, first, middle, last byte, toMiddle, toLast int) int
TEXT ·candidate(SB), NOSPLIT, $0-56
	MOVQ         text_base+0(FP), SI
	MOVQ         text_len+8(FP), CX
	MOVBLZX      first+24(FP), AX
	VPBROADCASTB AX, Z1
	MOVBLZX      middle+25(FP), AX
	VPBROADCASTB AX, Z2
	MOVBLZX      last+26(FP), AX
	VPBROADCASTB AX, Z3
	MOVQ         toMiddle+32(FP), R8
	MOVQ         toLast+40(FP), R9
	SUBQ         R9, CX
	JLE          none

loop:
	LANES(CX, 64, K1)
	VMOVDQU8.Z (SI), K1, Z4
	VMOVDQU8.Z (SI)(R8*1), K1, Z5
	VMOVDQU8.Z (SI)(R9*1), K1, Z6
	VPCMPEQB   Z4, Z1, K1, K2
	VPCMPEQB   Z5, Z2, K2, K2
	VPCMPEQB   Z6, Z3, K2, K2
	KORTESTQ   K2, K2
	JNZ        found
	ADDQ       $64, SI
	SUBQ       $64, CX
	JG         loop

none:
	MOVQ $-1, ret+48(FP)
	VZEROUPPER
	RET

found:
	KMOVQ K2, AX
	BSFQ  AX, AX
	SUBQ  text_base+0(FP), SI
	ADDQ  SI, AX
	MOVQ  AX, ret+48(FP)
	VZEROUPPER
	RET
