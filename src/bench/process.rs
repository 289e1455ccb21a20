//! Runs processes under a timeout and a memory limit. One monitor thread enforces the limits of all
//! of them.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::guardian::Guardian;
use super::{Limits, Verdict};
use crate::runtime::{CancellationFlag, memory};
use crate::syntax::limits::MAX_FILE_BYTES;

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The output, exit status and resource usage of a process.
pub(super) struct ProcessResult {
    pub stdout: String,
    pub stderr: String,
    pub status: ExitStatus,
    pub wall_time: Duration,
    pub cpu_time: Duration,
    pub peak_bytes: usize,
    /// The verdict for the limit that the process exceeded, if any.
    pub limit_verdict: Option<Verdict>,
}

/// A job whose limits the monitor enforces.
struct MonitoredJob {
    id: usize,
    start_time: Instant,
    limits: Limits,
    cancellation: CancellationFlag,
    /// The process group, and the files that it writes to.
    process: Option<(libc::pid_t, Arc<[File; 2]>)>,
    peak_bytes: usize,
    limit_verdict: Option<Verdict>,
}

#[derive(Default)]
pub(super) struct Monitor {
    state: Mutex<MonitorState>,
}

#[derive(Default)]
struct MonitorState {
    last_job_id: usize,
    jobs: Vec<MonitoredJob>,
    /// Spawned before the first process.
    guardian: Option<Guardian>,
}

impl MonitorState {
    fn update_guardian(&mut self) {
        if let Some(guardian) = &mut self.guardian {
            guardian.set_process_groups(
                self.jobs.iter().filter_map(|job| Some(job.process.as_ref()?.0)),
            );
        }
    }
}

impl Monitor {
    /// Runs `body` with a monitor that terminates every job once `is_interrupted` returns true.
    pub fn scope<T>(
        is_interrupted: &(dyn Fn() -> bool + Sync),
        body: impl FnOnce(&Monitor) -> T,
    ) -> T {
        let monitor = &Monitor::default();
        std::thread::scope(|scope| {
            let (_sender, receiver) = mpsc::channel::<()>();
            scope.spawn(move || {
                while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    monitor
                        .lock()
                        .jobs
                        .iter_mut()
                        .for_each(|job| job.enforce_limits(is_interrupted()));
                }
            });
            body(monitor)
        })
    }

    /// Runs `job` in this process, with a cancellation flag that is set after `timeout`.
    pub fn run_with_timeout<T>(
        &self,
        timeout: Duration,
        job: impl FnOnce(CancellationFlag) -> T,
    ) -> T {
        let (id, cancellation) =
            self.register_job(Instant::now(), Limits { timeout, memory: None }, None);
        let result = job(cancellation);
        self.unregister_job(id);
        result
    }

    /// Runs `command` in a new process group, and kills the rest of that group when it exits.
    pub fn run_command(&self, mut command: Command, limits: Limits) -> io::Result<ProcessResult> {
        let files = Arc::new([tempfile::tempfile()?, tempfile::tempfile()?]);
        command
            .stdin(Stdio::null())
            .stdout(files[0].try_clone()?)
            .stderr(files[1].try_clone()?)
            .process_group(0);
        if let guardian @ None = &mut self.lock().guardian {
            *guardian = Some(Guardian::spawn()?);
        }
        let start_time = Instant::now();
        let pid = command.spawn()?.id() as libc::pid_t;
        let (id, _) = self.register_job(start_time, limits, Some((pid, files.clone())));
        // SAFETY: both structures are plain data for which zero is valid, and the calls write only
        // to these locals. The child is reaped last, so that its id cannot pass to another process
        // while it may still be signalled.
        let (wall_time, job, status, usage) = unsafe {
            let (mut info, mut status, mut usage) =
                (std::mem::zeroed(), 0, std::mem::zeroed::<libc::rusage>());
            while libc::waitid(
                libc::P_PID,
                pid as libc::id_t,
                &mut info,
                libc::WEXITED | libc::WNOWAIT,
            ) != 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
            let (wall_time, job) = (start_time.elapsed(), self.unregister_job(id));
            libc::killpg(pid, libc::SIGKILL);
            libc::wait4(pid, &mut status, 0, &mut usage);
            (wall_time, job, status, usage)
        };
        let to_duration =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let rss_unit_bytes = if cfg!(target_os = "macos") { 1 } else { 1024 };
        Ok(ProcessResult {
            stdout: read_contents(&files[0])?,
            stderr: read_contents(&files[1])?,
            status: ExitStatus::from_raw(status),
            wall_time,
            cpu_time: to_duration(usage.ru_utime) + to_duration(usage.ru_stime),
            peak_bytes: job.peak_bytes.max(usage.ru_maxrss as usize * rss_unit_bytes),
            limit_verdict: job
                .limit_verdict
                .or((wall_time > limits.timeout).then_some(Verdict::Timeout)),
        })
    }

    fn lock(&self) -> MutexGuard<'_, MonitorState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn register_job(
        &self,
        start_time: Instant,
        limits: Limits,
        process: Option<(libc::pid_t, Arc<[File; 2]>)>,
    ) -> (usize, CancellationFlag) {
        let mut state = self.lock();
        state.last_job_id += 1;
        let (id, cancellation) = (state.last_job_id, CancellationFlag::default());
        state.jobs.push(MonitoredJob {
            id,
            start_time,
            limits,
            cancellation: cancellation.clone(),
            process,
            peak_bytes: 0,
            limit_verdict: None,
        });
        state.update_guardian();
        (id, cancellation)
    }

    fn unregister_job(&self, id: usize) -> MonitoredJob {
        let mut state = self.lock();
        let index = state
            .jobs
            .iter()
            .position(|job| job.id == id)
            .expect("a job is unregistered exactly once");
        let job = state.jobs.swap_remove(index);
        state.update_guardian();
        job
    }
}

impl MonitoredJob {
    fn enforce_limits(&mut self, is_interrupted: bool) {
        let mut verdict = (is_interrupted || self.start_time.elapsed() > self.limits.timeout)
            .then_some(Verdict::Timeout);
        if let Some((pid, files)) = &self.process {
            if let Some(limit) = self.limits.memory {
                self.peak_bytes =
                    self.peak_bytes.max(memory::read_tree_resident_bytes(*pid as u32));
                verdict = verdict.or((self.peak_bytes > limit).then_some(Verdict::OutOfMemory));
            }
            let is_oversized = |file: &File| {
                file.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES as u64)
            };
            verdict = verdict.or(files.iter().any(is_oversized).then_some(Verdict::Error));
            if verdict.is_some() {
                // SAFETY: the group's leader is a child that has not been reaped.
                unsafe { libc::killpg(*pid, libc::SIGKILL) };
            }
        }
        if verdict.is_some() {
            self.limit_verdict = self.limit_verdict.or(verdict);
            self.cancellation.raise();
        }
    }
}

fn read_contents(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
