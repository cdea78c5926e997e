// Package vector holds columns while they are decoded, in pooled scratch memory, and
// turns them into Arrow arrays. It has the reader's hot loops, some also in assembly; see [SIMD].
//
// Every slice from [Borrow] has [Padding] past its length, so that a loop may move
// whole words without checking for the end. Whoever fills a [Vector] resets it.
package vector
