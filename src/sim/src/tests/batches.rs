//! Commands, state and thread groups.

use cruller_hw::state::SlmSize;

use super::*;

fn barrier(id_mask: u32) -> [Inst; 3] {
    let id = RegSrc::new(Grf(0).at(8), Type::UD, Region::SCALAR);
    [
        simd8(AluOp::And, dst(20, Type::UD), &[id.into(), Imm::UD(id_mask).into()]),
        message(Message::Barrier, Grf(20), 1, None),
        Inst::new(ExecSize::Simd1, Op::Wait { notification: 0 }),
    ]
}

fn in_groups_of_four(mut launch: Launch) -> Launch {
    (launch.walker.thread_width, launch.descriptor.threads_in_group) = (4, 4);
    launch.descriptor.barrier_enable = true;
    launch.descriptor.shared_local_memory_size = SlmSize::K1;
    launch
}

fn increment(surface: Surface) -> Inst {
    let (space, simd, op) = (Space::A32(surface), Simd::Simd8, AtomicOp::Inc);
    message(Message::Atomic { space, simd, op, qword: false, returns: false }, Grf(10), 1, None)
}

#[test]
fn the_right_execution_mask_disables_channels() {
    let mut launch = storing(&[set(11, Imm::UD(7))]);
    launch.walker.right_execution_mask = 0b111;
    assert_eq!(launch.data()[..5], [7, 7, 7, 0, 0]);
}

#[test]
fn atomics_from_parallel_groups_all_count() {
    let mut launch = Launch::new(&[set(10, Imm::UD(0)), increment(Surface::Stateless)]);
    (launch.walker.dimension_x, launch.walker.dimension_y) = (300, 100);
    assert_eq!(launch.data()[0], 300 * 100 * 8);
}

#[test]
fn a_barrier_waits_for_every_thread() {
    let clear = [set(11, Imm::UD(0)), untyped(Direction::Write, Surface::Slm)];
    let [count, read] = [increment(Surface::Slm), untyped(Direction::Read, Surface::Slm)];
    let wait = barrier(0x8F00_0000);
    let code = [&clear[..], &wait, &[count], &wait, &[read]].concat();
    assert_eq!(in_groups_of_four(storing(&code)).data()[..8], [4; 8]);
}

#[test]
fn a_barrier_that_cannot_complete_is_a_hang() {
    in_groups_of_four(Launch::new(&barrier(0x8000_0000))).assert_finds("hang: the barrier's id");
    Launch { lenient: true, ..in_groups_of_four(Launch::new(&barrier(0x0F00_0000))) }.data();
    Launch::new(&barrier(0x8F00_0000)).assert_finds("does not enable a barrier");
    let mut launch = in_groups_of_four(Launch::new(&barrier(0x8F00_0000)));
    launch.descriptor.threads_in_group = 5;
    launch.assert_finds("hang: not every thread");
}

#[test]
fn an_endless_loop_is_a_hang() {
    let jump = Inst::new(ExecSize::Simd1, Op::Jump(Target::Offset(0)));
    Launch::new(&[jump]).assert_finds("GPU reset: hang");
}

#[test]
fn undefined_storage_is_poisoned_unless_lenient() {
    let from_slm = in_groups_of_four(storing(&[untyped(Direction::Read, Surface::Slm)]));
    for mut launch in [storing(&[]), from_slm] {
        assert_eq!(launch.data()[0] >> 16, 0xDEAD);
        launch.lenient = true;
        assert_eq!(launch.data()[0], 0);
    }
}

#[test]
fn accesses_to_what_does_not_exist_are_found() {
    let mut launch = storing(&[set(10, Imm::UD(OBJECT_BYTES + 8))]);
    launch.assert_finds("8 bytes past the end of object 2");
    launch.lenient = true;
    assert!(launch.data().iter().all(|&dword| dword == 0));
    storing(&[set(10, Imm::UD(2))]).assert_finds("must be aligned");
    let past_slm = [set(10, Imm::UD(1024)), untyped(Direction::Read, Surface::Slm)];
    in_groups_of_four(Launch::new(&past_slm)).assert_finds("outside the group's 1024 bytes");
}

#[test]
fn wrong_state_is_found() {
    type Change = fn(&mut Launch);
    let cases: [(Change, &str); 8] = [
        (|launch| launch.l3[0].1 = 0x8000_0341, "add up to its 96 ways"),
        (|launch| launch.bases.general_state_size = 0, "past the general state size"),
        (|launch| launch.bases.instruction_size = 4096, "the kernel is past its size"),
        (|launch| launch.bases.instruction_base = 0, "outside the objects"),
        (|launch| launch.front_end.urb_entries = 0, "at least one URB entry"),
        (|launch| launch.descriptor.constant_urb_read_length = 1, "the payload of every thread"),
        (|launch| launch.walker.thread_width = 57, "does not fit in a subslice"),
        (|launch| launch.tail.clear(), "followed by MEDIA_STATE_FLUSH"),
    ];
    for (change, finding) in cases {
        let mut launch = in_groups_of_four(storing(&[]));
        launch.data();
        change(&mut launch);
        launch.assert_finds(finding);
    }
}

#[test]
fn commands_need_their_stalls_and_flushes() {
    let base = storing(&[]);
    let post_sync = PipeControl { post_sync: Some(PostSync::Timestamp), address: DATA, ..stall() };
    let load = MiLoadRegisterMem { register: 0x2500, address: DATA, use_global_gtt: false };
    let new_l3 = MiLoadRegisterImm { register: reg::L3CNTLREG, data: 0x8000_0340 };
    let cases = [
        (dwords(base.front_end), "with a CS stall first"),
        (dwords(base.bases), "with a CS stall first"),
        (dwords(post_sync), "a post-sync operation needs"),
        ([dwords(stall()), dwords(new_l3)].concat(), "only after a DC flush"),
        ([dwords(stall()), dwords(load)].concat(), "only after a DC flush"),
    ];
    for (commands, finding) in cases {
        let mut launch = storing(&[]);
        launch.tail.push(commands);
        launch.assert_finds(finding);
        launch.tail.insert(1, dwords(PipeControl { dc_flush: true, ..stall() }));
        launch.data();
    }
}

#[test]
fn walkers_are_unordered_without_a_stall() {
    let group = RegSrc::new(Grf(0).at(4), Type::UD, Region::SCALAR);
    let mut launch = storing(&[simd8(AluOp::Mov, dst(11, Type::UD), &[group.into()])]);
    let second = GpgpuWalker { start_x: 5, dimension_x: 6, ..launch.walker };
    launch.tail.extend([dwords(second), dwords(MediaStateFlush::default())]);
    assert_eq!(launch.data()[0], 0);
    launch.tail.insert(1, dwords(stall()));
    assert_eq!(launch.data()[0], 5);
}

#[test]
fn a_batch_is_unprivileged() {
    let mut launch = Launch::new(&[]);
    launch.tail.push(dwords(MiLoadRegisterImm { register: 0x2080, data: 0 }));
    launch.assert_finds("cannot write register 0x2080");
}
