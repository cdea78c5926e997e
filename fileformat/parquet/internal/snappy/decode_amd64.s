//go:build !purego

#include "textflag.h"

#define SLACK 128

// func run(dst, src []byte, d, s int) (nextD, nextS int)
//
//	DI, SI    the next output and input
//	R10       the start of dst
//	R11, R12  how far DI and SI may go
//	R13       tags
//	AX        the tag, then where the element's bytes are
//	BX, CX    its offset and length
//	R8, R9    the next tag and its place
TEXT ·run(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), R10
	MOVQ dst_len+8(FP), R11
	LEAQ -SLACK(R10)(R11*1), R11
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R12
	LEAQ -SLACK(SI)(R12*1), R12
	ADDQ s+56(FP), SI
	MOVQ d+48(FP), DI
	ADDQ R10, DI
	LEAQ ·tags(SB), R13
	CMPQ SI, R12
	JGE  done
	CMPQ DI, R11
	JGE  done
	MOVBLZX (SI), AX

	PCALIGN $32
next:
	// Load the next tag from both places where it may be, since all else waits on it.
	MOVL    AX, CX
	SHRL    $2, CX
	MOVL    AX, DX
	ANDL    $3, DX
	MOVBLZX 2(SI)(CX*1), R14
	MOVBLZX 1(SI)(DX*1), R8
	LEAQ    2(SI)(CX*1), R15
	LEAQ    1(SI)(DX*1), R9
	CMOVLEQ R14, R8
	CMOVQEQ R15, R9

	SHLL    $4, AX
	MOVWLZX 1(SI), BX
	ANDL    (R13)(AX*1), BX
	ORL     4(R13)(AX*1), BX
	MOVL    12(R13)(AX*1), CX
	MOVQ    DI, R14
	SUBQ    BX, R14
	CMPQ    R14, R10
	JLT     done
	LEAQ    1(SI), R15
	TESTL   DX, DX
	CMOVQEQ R15, R14
	CMPL    BX, 8(R13)(AX*1)
	JCS     long
	MOVOU   (R14), X0
	MOVOU   X0, (DI)

moved:
	ADDQ CX, DI
	MOVQ R9, SI
	MOVL R8, AX
	CMPQ SI, R12
	JGE  done
	CMPQ DI, R11
	JLT  next

done:
	SUBQ R10, DI
	SUBQ src_base+24(FP), SI
	MOVQ DI, nextD+64(FP)
	MOVQ SI, nextS+72(FP)
	RET

	// The element is longer than one move, or overlaps its own output.
long:
	MOVQ  DI, R15
	LEAQ  (DI)(CX*1), AX
	TESTL DX, DX
	JNE   copy
	CMPL  CX, $60
	JHI   done
	JMP   chunks

copy:
	TESTL BX, BX // as a four-byte offset reads, too
	JEQ   done

	// Double a short pattern until moves no longer overlap.
widen:
	CMPQ  BX, $16
	JGE   chunks
	MOVOU (R14), X0
	MOVOU X0, (R15)
	ADDQ  BX, R15
	ADDQ  BX, BX
	CMPQ  R15, AX
	JLT   widen
	JMP   moved

chunks:
	MOVOU (R14), X0
	MOVOU X0, (R15)
	ADDQ  $16, R14
	ADDQ  $16, R15
	CMPQ  R15, AX
	JLT   chunks
	JMP   moved
