//! Gives a parser mutations of valid inputs, and fails if one makes it panic, hang or use much memory.
//!
//! A test runs again as a process of its own, which has the cap, and which saves each input before
//! trying it. `FUZZ_SECONDS` says for how long, and `FUZZ_SEED` picks other mutations.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Resource, Rlimit, setrlimit};

const MEMORY_CAP: u64 = 512 << 20;
/// For one input, on a busy machine too.
const HANG: Duration = Duration::from_secs(30);
/// With no time given.
const INPUTS: u64 = 300;
const LONGEST_INPUT: usize = 1 << 20;
/// Names the file for the latest input, and so tells the process that it is the second.
const LATEST: &str = "FUZZ_LATEST_INPUT";

/// Call it from the test's own thread, whose name is the test's.
pub fn run(samples: &[impl AsRef<[u8]>], parse: impl FnMut(&[u8])) {
    match env::var_os(LATEST) {
        None => supervise(),
        Some(path) => work(&File::create(path).unwrap(), samples, parse),
    }
}

fn supervise() {
    let test = thread::current().name().expect("a test has a name").to_owned();
    let latest = tempfile::Builder::new().prefix("fuzz-").tempfile().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &test, "--nocapture"]).env(LATEST, latest.path());
    let mut worker = command.stdout(Stdio::null()).spawn().unwrap();
    let changed = || latest.as_file().metadata().and_then(|it| it.modified()).unwrap();
    let first = changed();
    let failure = loop {
        match worker.try_wait().unwrap() {
            Some(status) if status.success() && changed() != first => return,
            Some(status) => break status.to_string(),
            None if changed().elapsed().is_ok_and(|time| time > HANG) => {
                worker.kill().and_then(|()| worker.wait()).unwrap();
                break "it hangs".into();
            }
            None => thread::sleep(Duration::from_millis(10)),
        }
    };
    panic!("{failure}; the input is {}", latest.keep().unwrap().1.display());
}

fn work(latest: &File, samples: &[impl AsRef<[u8]>], mut parse: impl FnMut(&[u8])) {
    setrlimit(Resource::Data, Rlimit { current: Some(MEMORY_CAP), maximum: Some(MEMORY_CAP) })
        .unwrap();
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let (limit, began) = (number("FUZZ_SECONDS").map(Duration::from_secs), Instant::now());
    let mut random = Random(number("FUZZ_SEED").unwrap_or(1));
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    let mut tried = 0;
    // A file's time moves in ticks, and the supervisor looks for a change of it.
    thread::sleep(Duration::from_millis(20));
    while limit.map_or(tried < INPUTS, |limit| began.elapsed() < limit) {
        let mut input = random.pick(&samples).to_vec();
        for _ in 0..=random.below(4) * random.below(4) {
            let other = random.pick(&samples);
            random.mutate(&mut input, other);
        }
        latest.write_all_at(&input, 0).and_then(|()| latest.set_len(input.len() as u64)).unwrap();
        parse(&input);
        tried += 1;
    }
    if limit.is_some() {
        eprintln!("{}: {tried} inputs", thread::current().name().unwrap_or_default());
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn mutate(&mut self, input: &mut Vec<u8>, other: &[u8]) {
        const EDGES: [u64; 8] = [0, 1, 0x7f, 0x80, 0xffff, 1 << 31, u32::MAX as u64, u64::MAX];
        const TEXTS: [&str; 8] =
            ["-1", "0", "999999", "4294967296", "9223372036854775807", "é", "\n", " "];
        // Padding is most of a small binary, and nothing reads it.
        let places = [(); 4].map(|()| self.below(input.len()));
        let at = places.into_iter().find(|&at| input.get(at) != Some(&0)).unwrap_or(places[0]);
        let end = input.len().min(at + 1 + self.below(16));
        match self.below(12) {
            0..3 if at < end => input[at] ^= 1 << self.below(8),
            3..5 if at < end => input[at] = self.below(256) as u8,
            5..7 => {
                let (width, edge) = (1 << self.below(4), self.pick(&EDGES).to_le_bytes());
                input[at - at % width..]
                    .iter_mut()
                    .zip(&edge[..width])
                    .for_each(|(to, it)| *to = *it);
            }
            7 => drop(input.drain(at..end)),
            8 => drop(input.splice(at..at, self.pick(&TEXTS).bytes())),
            9 => {
                let start = self.below(other.len());
                input.splice(at..end, other[start..].iter().copied().take(self.below(64)));
            }
            10 => {
                let repeated = input[at..end].repeat(1 << self.below(11));
                input.splice(at..at, repeated);
            }
            _ => input.truncate(at),
        }
        input.truncate(LONGEST_INPUT);
    }
}
