// hold_all() keeps three threads waiting for 200 ms: on a Mutex on the heap, a static RwLock and a
// Condvar. Prints the nanoseconds that each measured.
use std::sync::{Arc, Barrier, Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

static TABLE: RwLock<u64> = RwLock::new(0);
static READY: Mutex<bool> = Mutex::new(false);
static WAKEUP: Condvar = Condvar::new();

#[inline(never)]
fn await_counter(counter: &Mutex<u64>) {
    *counter.lock().unwrap() += 1;
}

#[inline(never)]
fn await_table(_: &Mutex<u64>) {
    *TABLE.write().unwrap() += 1;
}

#[inline(never)]
fn await_signal(_: &Mutex<u64>) {
    drop(WAKEUP.wait_while(READY.lock().unwrap(), |ready| !*ready));
}

#[inline(never)]
fn hold_all(counter: &Mutex<u64>, start: &Barrier) {
    let guards = (counter.lock().unwrap(), TABLE.write().unwrap());
    start.wait();
    thread::sleep(Duration::from_millis(200));
    drop(guards);
    *READY.lock().unwrap() = true;
    WAKEUP.notify_all();
    // Keeps this frame on the stack: no tail call.
    unsafe { std::ptr::read_volatile(&counter) };
}

fn main() {
    let shared = Arc::new((Mutex::new(0), Barrier::new(4)));
    let waits: [fn(&Mutex<u64>); 3] = [await_counter, await_table, await_signal];
    let threads = waits.map(|wait| {
        let shared = shared.clone();
        thread::spawn(move || {
            shared.1.wait();
            let start = Instant::now();
            wait(&shared.0);
            start.elapsed().as_nanos()
        })
    });
    hold_all(&shared.0, &shared.1);
    let [mutex, rwlock, condvar] = threads.map(|thread| thread.join().unwrap());
    println!("{{\"mutex\": {mutex}, \"rwlock\": {rwlock}, \"condvar\": {condvar}}}");
}
