// Spends its time in leaf, under outer and middle, on a goroutine that also keeps the collector busy.
package main

import "time"

var sink []byte

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i ^ sum>>3
	}
	return sum
}

//go:noinline
func middle() int {
	sink = make([]byte, 1<<14)
	return leaf(100000) + 1
}

//go:noinline
func outer(done chan<- int) {
	sum := 0
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		sum += middle()
	}
	done <- sum
}

func main() {
	done := make(chan int)
	go outer(done)
	<-done
}
