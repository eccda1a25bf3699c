//! Jobs whose images talk over loopback.

use std::fs;
use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use fortran_tests::{Job, Layout, Program, eventually, is_alive, run, system_compiler};

use crate::build;

fn on_fabric(program: &Program, images: usize) -> Command {
    let mut command = program.on(images);
    command.env("CAF_TRANSPORT", "fabric");
    command
}

#[test]
fn each_need_of_other_providers_is_met() {
    let large = system_compiler().build("fortran-tests/programs/transfer/large.f90", &[]);
    for need in ["registration", "provider-keys", "endpoint", "short", "no-wait", "disorder"] {
        run(on_fabric(&large, 2).env("CAF_FABRIC_TEST", need)).expect_ok();
    }
}

#[test]
fn the_provider_can_be_chosen() {
    let model = system_compiler().build("fortran-tests/programs/sync/model.f90", &[]);
    run(on_fabric(&model, 2).env("FI_PROVIDER", "tcp;ofi_rxm")).expect_ok();
    run(on_fabric(&model, 2).env("FI_PROVIDER", "nonesuch")).expect_status(1).expect_text("FI_PROVIDER");
}

/// Connections that cross lose messages only now and then, so the provider's log is the witness.
#[test]
fn connections_never_cross() {
    let first_contact = build("first_contact");
    for mut command in [on_fabric(&first_contact, 8), Layout::Fabric.command(&first_contact, 8)] {
        let outcome = run(command.env("FI_LOG_LEVEL", "info"));
        outcome.expect_ok().expect_text("connreq for").expect(!outcome.errors.contains("simultaneous"), "no crossing");
    }
}

#[test]
fn a_libfabric_that_cannot_be_loaded_matters_only_between_hosts() {
    let ring = build("ring");
    fs::write(ring.folder.path().join("libfabric.so.1"), "").unwrap();
    run(ring.on(2).env("LD_LIBRARY_PATH", ring.folder.path())).expect_ok();
    run(on_fabric(&ring, 2).env("LD_LIBRARY_PATH", ring.folder.path()))
        .expect_status(1)
        .expect_text("package libfabric1");
}

/// The loopback ports on which a process listens.
fn ports(pid: i32) -> Vec<u16> {
    let links = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().filter_map(|fd| fs::read_link(fd.ok()?.path()).ok());
    let links: Vec<_> = links.map(|link| link.display().to_string()).collect();
    let table = fs::read_to_string(format!("/proc/{pid}/net/tcp")).unwrap();
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let listeners = rows.filter(|row| row[3] == "0A" && links.contains(&format!("socket:[{}]", row[9])));
    listeners
        .map(|row| u16::from_str_radix(row[1].strip_prefix("0100007F:").expect("only loopback"), 16).unwrap())
        .collect()
}

#[test]
fn stray_traffic_does_no_harm() {
    let busy = build("busy");
    for mut command in [on_fabric(&busy, 2), Layout::Fabric.command(&busy, 2)] {
        let job = Job::start(&mut command);
        let ports: Vec<_> = job.image_pids(2).into_iter().flat_map(ports).collect();
        assert!(ports.len() >= 2);
        let mut open = Vec::new();
        for port in ports {
            for noise in [&b""[..], b"GET / HTTP/1.0\r\n\r\n", &[0; 4096], &[0xff; 70_000], &[3; 300]] {
                for stays in [false, true] {
                    let mut stranger = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
                    // The job may hang up first.
                    let _ = stranger.write(noise);
                    open.extend(stays.then_some(stranger));
                }
            }
        }
        let enough = busy.folder.path().join("enough");
        std::thread::sleep(std::time::Duration::from_millis(200));
        fs::write(&enough, "").unwrap();
        job.finish().expect_status(0).expect_text("failed:\n");
        fs::remove_file(enough).unwrap();
    }
}

#[test]
fn killing_an_image_or_the_launcher_ends_a_busy_job() {
    let busy = build("busy");
    for layout in [Layout::Fabric, Layout::Mixed] {
        for victim in [Some(3), None] {
            let job = Job::start(&mut layout.command(&busy, 5));
            let pids = job.image_pids(5);
            job.signal(victim.map_or(job.pid(), |index| pids[index]), libc::SIGKILL);
            job.finish().expect_status(137);
            eventually("all images have gone", || !pids.iter().any(|&pid| is_alive(pid)));
        }
    }
}

#[test]
fn survivors_learn_of_an_image_that_is_killed_in_mid_collective() {
    let busy = build("busy");
    for (hosts, victim) in [("a:1,b:1,c:1,d:1,e:1", 2), ("a:3,b:2", 4), ("a:3,b:2", 5), ("a:3,b:2", 2)] {
        let mut command = fortran_tests::cafrun(5);
        command.args(["--survive-failures", "--launcher", "fork", "-hosts", hosts]).arg(&busy.path);
        let job = Job::start(fortran_tests::use_other_libfabric(&mut command));
        job.signal(job.image_pids(5)[victim - 1], libc::SIGKILL);
        job.finish().expect_status(0).expect_text(&format!("failed: {victim}\n"));
    }
}
