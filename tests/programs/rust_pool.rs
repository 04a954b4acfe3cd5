// A pool that shares one receiver: one thread waits on the channel, and the rest on its mutex.
use std::sync::{mpsc, Arc, Mutex};
use std::thread;
use std::time::Duration;

#[inline(never)]
fn work(jobs: &Mutex<mpsc::Receiver<u64>>) {
    loop {
        let job = jobs.lock().unwrap().recv();
        match job {
            Ok(milliseconds) => thread::sleep(Duration::from_millis(milliseconds)),
            Err(_) => return,
        }
    }
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    let jobs = Arc::new(Mutex::new(receiver));
    let workers = [(); 4].map(|_| {
        let jobs = jobs.clone();
        thread::spawn(move || work(&jobs))
    });
    for _ in 0..6 {
        thread::sleep(Duration::from_millis(50));
        sender.send(1).unwrap();
    }
    drop(sender);
    for worker in workers {
        worker.join().unwrap();
    }
}
