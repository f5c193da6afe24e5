// One of each form of instruction, in the syntax of iga. A comment names the only platforms that
// have a form, or for which iga assembles it.
L0:
(W) jmpi L1
(W&f0.1) jmpi r5.1
(f0.0) if (16|M0) L1 L2
else (16|M0) L1 L2 // 8 9
else (16|M0) L1 // 7p5
endif (16|M0) L1
(~f1.0) while (16|M16) L0
(f1.0) break (16|M0) L1 L2
cont (16|M0) L1 L2
halt (16|M0) L1 L2
(f0.0) goto.b (16|M0) L1 L2 // 8 9
join (16|M0) L1 // 8 9
brd (16|M0) L1
brc (16|M0) L1 L2 // 8 9
call (16|M0) r10.2 L1
call (16|M0) r10.2 r4.1
calla (16|M0) r10.2 0x40
ret (16|M0) r10.2
(W) wait n0.0<0;1,0>:ud
nop
L1:
send (16|M0) r10:uw r4 0xC 0x04205E00
send (16|M0) null:uw r4 0x27 0x02000010 {EOT}
send (16|M0) r10:uw r4 0xA a0.0
send (16|M0) r10:uw r4 0xABCD000A 0x04205E00 // 9
sends (16|M0) null:uw r4 r8 0x8C 0x04025E00 // 9
sends (16|M0) r2:uw r4 r8 0xABCD008C a0.0 // 9
L2:
math.invm (8|M0) (eo)f0.1 r10.mme0:f r4.nomme:f r5.nomme:f // 8 9
math.rsqtm (4|M0) (eo)f0.1 r10.mme1:df r4.nomme:df // 8 9
madm (4|M0) r10.mme1:df r4.nomme:df -r5.mme2:df r6.mme7:df // 8 9
math.inv (8|M0) r10.0<1>:f r4.0<8;8,1>:f
math.iqot (8|M0) r10.0<1>:d r4.0<8;8,1>:d 7:d // 8 9
mad (8|M0) r10.0<1>:f r4.1<0;0>:f -r5.0<2;1>:f (abs)r6.0<1>:f
(W) mad (1|M0) r10.5<1>:f r4.1<0;0>:f r5.2<0;0>:f r6.3<0>:f
(W) mad (1|M0) r10.1<1>:df r4.1<0;0>:df r5.2<0;0>:df r6.3<0>:df
mad (8|M0) (sat)r10.0<1>:f r4.0<2;1>:f r5.0<2;1>:hf r6.2<0>:hf // 9
(W) mad (16|M0) r10.0<1>:hf r4.3<0;0>:hf r5.0<2;1>:hf r6.2<0>:hf // 9
mov (8|M0) r[a0.2,-32]<2>:uw r[a0.0,8]<1,0>:uw
mov (8|M4) r3.0<1>:uq 0x123456789:uq // 8 9
mov (8|M0) r3.0<1>:w -2:w {NoDDClr,NoDDChk,Switch,AccWrEn}
mov (8|M0) r3.0<1>:f 0x7fc00001:f
mov (8|M0) r3.0<1>:f 1.5:f
mov (8|M0) r3.0<1>:ud mme0.0<8;8,1>:ud // 8 9
mov (1|M0) r3.0<1>:ud sr0.1<0;1,0>:ud
mov (1|M0) f1.0<1>:ud ce<0;1,0>:ud
mov (1|M0) a0.2<1>:ud tm0.1<0;1,0>:ud
mov (1|M0) ip<1>:ud sp.1<0;1,0>:ud {Switch} // 8 9
or (1|M0) cr0.0<1>:ud ~cr0.0<0;1,0>:ud 0x4C0:uw {Switch} // 8 9
sel (8|M0) (lt)f0.0 r3.0<1>:f r4.0<8;8,1>:f -(abs)r5.0<8;8,1>:f
cmp (8|M0) (lt)f0.0 null<1>:f r4.0<8;8,1>:f 0.0:f
movi (8|M0) r3.0<1>:d r[a0.0]<1,0>:d
not (16|M16) r3.0<1>:ud r8.0<8;8,1>:ud
bfrev (16|M16) r3.0<1>:ud r8.0<8;8,1>:ud
lzd (16|M16) r3.0<1>:ud r8.0<8;8,1>:ud
fbh (16|M16) r3.0<1>:ud r8.0<8;8,1>:ud
fbl (16|M16) r3.0<1>:ud r8.0<8;8,1>:ud
cbit (16|M16) r3.0<1>:ud r8.0<8;8,1>:ud
frc (8|M8) (sat)r3.0<1>:f -r8.1<16;8,2>:f
rndu (8|M8) (sat)r3.0<1>:f -r8.1<16;8,2>:f
rndd (8|M8) (sat)r3.0<1>:f -r8.1<16;8,2>:f
rnde (8|M8) (sat)r3.0<1>:f -r8.1<16;8,2>:f
rndz (8|M8) (sat)r3.0<1>:f -r8.1<16;8,2>:f
(~f1.1.any8h) and (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) or (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) xor (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) shr (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) shl (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) asr (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) add (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) mul (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) avg (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) mac (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) mach (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) addc (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) subb (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
(~f1.1.any8h) bfi1 (8|M24) r3.0<1>:ud r8.0<8;8,1>:ud r9.7<0;1,0>:ud
bfe (8|M0) r3.0<1>:ud r8.0<2;1>:ud r9.7<0;0>:ud r127.4<1>:ud
bfi2 (8|M0) r3.0<1>:ud r8.0<2;1>:ud r9.7<0;0>:ud r127.4<1>:ud
math.log (16|M0) r3.0<1>:f (abs)r8.0<8;8,1>:f // 8 9
math.exp (16|M0) r3.0<1>:f (abs)r8.0<8;8,1>:f // 8 9
math.sqt (16|M0) r3.0<1>:f (abs)r8.0<8;8,1>:f // 8 9
math.rsqt (16|M0) r3.0<1>:f (abs)r8.0<8;8,1>:f // 8 9
math.sin (16|M0) r3.0<1>:f (abs)r8.0<8;8,1>:f // 8 9
math.cos (16|M0) r3.0<1>:f (abs)r8.0<8;8,1>:f // 8 9
math.fdiv (8|M0) r3.0<1>:f r8.0<8;8,1>:f r9.0<8;8,1>:f
math.pow (8|M0) r3.0<1>:f r8.0<8;8,1>:f r9.0<8;8,1>:f
math.idiv (8|M0) r3.0<1>:ud r8.0<8;8,1>:ud r9.0<8;8,1>:ud
math.irem (8|M0) r3.0<1>:ud r8.0<8;8,1>:ud r9.0<8;8,1>:ud
cmp (16|M0) (eq)f1.0 null<1>:f r8.0<8;8,1>:f r10.0<8;8,1>:f
cmp (16|M0) (ne)f1.0 null<1>:f r8.0<8;8,1>:f r10.0<8;8,1>:f
cmp (16|M0) (gt)f1.0 null<1>:f r8.0<8;8,1>:f r10.0<8;8,1>:f
cmp (16|M0) (ge)f1.0 null<1>:f r8.0<8;8,1>:f r10.0<8;8,1>:f
cmp (16|M0) (le)f1.0 null<1>:f r8.0<8;8,1>:f r10.0<8;8,1>:f
cmp (16|M0) (un)f1.0 null<1>:f r8.0<8;8,1>:f r10.0<8;8,1>:f
cmpn (8|M0) (ge)f0.1 null<1>:df r8.0<4;4,1>:df r10.3<0;1,0>:df
csel (8|M0) (gt)f0.0 r3.0<1>:f r4.0<2;1>:f r5.0<2;1>:f r6.0<1>:f // 8 9
lrp (8|M0) r3.0<1>:f r4.0<2;1>:f r5.0<2;1>:f r6.0<1>:f
mad (16|M0) r3.0<1>:f r5.0<2;1>:f r7.1<0;0>:f r9.0<1>:f
mad (8|M0) r4.0<1>:df r6.0<2;1>:df -r8.0<2;1>:df r10.0<1>:df
add (16|M0) r3.0<1>:d r5.0<8;8,1>:d -4096:d
add (16|M0) r3.0<1>:d r5.0<8;8,1>:d 4096:d
add (32|M0) r3.0<2>:b r5.0<16;16,1>:ub r7.31<0;1,0>:b
mov (8|M0) r3.0<1>:uw 0x76543210:uv
mov (8|M0) r3.0<1>:w 0x89ABCDEF:v // 9
mov (4|M0) r3.0<1>:f 0xB0403000:vf
mov (8|M0) r3.0<1>:hf 0x3C01:hf // 8 9
mov (4|M0) r3.0<1>:df -0.0:df // 8 9
mov (4|M0) r3.0<1>:df 0.1:df // 8 9
mov (4|M0) r3.0<1>:q -5:q // 8 9
mov (8|M0) acc0.0<1>:f r[a0.15,511]<4;4,1>:f {Breakpoint} // 8 9
sendc (8|M0) r10:uw r4 0x2 0x04420000 {Atomic} // 9
sendc (8|M0) r10:uw r4 0x2 0x04420000
f32to16 (8|M0) r3.0<2>:w r4.0<8;8,1>:f // 7p5
f16to32 (8|M0) r3.0<1>:f r4.0<16;8,2>:w // 7p5
or (1|M0) cr0.0<1>:ud -cr0.0<0;1,0>:ud 0x4C0:uw {Switch} // 7p5
mov (8|M0) acc0.0<1>:f r[a0.7,-512]<4;4,1>:f {Breakpoint}
math.iqot (8|M0) r10.0<1>:d r4.0<8;8,1>:d r5.1<0;1,0>:d
math.log (16|M0) r3.0<1>:f r8.0<8;8,1>:f
