#!/usr/bin/env bash
# Prints the names of the wide benchmark's rows, which docs/wide-benchmark.md explains. Without @, a row has two images.
rows() { printf '%s\n' "$@"; }

# Sizes, from one element to 256 MiB.
rows {put,get}-r8-flat-{1,7,64,1000,8192,100003,1048576,5000011,33554432}
rows copy-r8-flat-{1,1000,100003,5000011} {put,get}-i1-flat-{1,4099} {put,get}-r8-flat-1000@1 copy-r8-flat-{1,100003}@3

# Types, kinds, strings and conversions.
rows put-{i2,i8,r4,r10,z4,z10,l1,l4,l16}-flat-1000 get-{i4,i16,r16,z8,z16,l2,l8}-flat-1000
rows put-{i1,i4,i16,r10,z8,l2}-step-1000 get-{i2,i8,r4,r16,z4,z16,l1}-step-1000
rows {put,get}-{s13,u13,type,s13_s40}-{flat,step}-1000 {put,get}-{s1000,s13_s40}-flat-1
rows {put,get}-{i4_i8,i4_r8,r4_r8,r8_z8,s13_u13}-flat-1000 {put,get}-r4_r8-{flat-100003,step-1000}
rows copy-{r4_r8,s13_s40,type}-flat-1000

# Single elements, strides and vector subscripts.
rows {put,get}-{i4,r8,s13,type}-each-100 copy-r8-each-100
rows {put,get}-r8-{step,back,pick}-{8,1000,50021} copy-r8-{step,back,pick}-1000 {put,get}-{i4,type}-pick-1000

# Ranks 2 to 7, with short and long inner runs.
short=(3x1000 3x32x32 3x10x10x10 3x6x6x6x5 3x4x4x4x4x4 3x3x3x3x3x3x4)
long=(500x32 500x6x6 500x3x3x4 250x3x3x3x2 250x2x2x2x3x3 250x2x2x2x2x2x2)
for extents in "${short[@]}" "${long[@]}"; do rows {put,get}-r8-box-"$extents"; done
rows {put,get}-r8-box-{2x2,1x1000,3x20000,1000x1000}
rows {copy-r8-box,put-r8-back,get-r8-pick}-{3x1000,500x32,3x10x10x10,250x2x2x2x2x2x2}

# Synchronization.
rows {sync-{all,star,ring},event-{ring,gather},{lock,critical}-count,atomic-{add,fetch,cas}}{,@8}
rows {sync-{all,ring},event-ring,lock-count,atomic-fetch}@{1,3,64} {sync-star,event-gather,critical-count}@64

# Collectives.
rows co_{sum,broadcast}-r8-all-{1,7,1000,8192,100003,5000011,33554432} co_{min,max,reduce}-r8-all-{1,1000,100003}
rows co_{sum,min,max,reduce}-r8-root-{1,100003} co_{sum,min,max,reduce,broadcast}-r8-team-1000
rows co_sum-{i1,i2,i4,i8,i16,r4,r10,r16,z4,z8}-all-1000 co_max-{i1,i4,r4,s13}-all-1000 co_min-{i8,s13}-all-1
rows co_reduce-{i4,type}-all-1000 co_broadcast-{i1,s13,type}-all-1000 co_{sum,broadcast}-r8-step-1000
rows co_{sum,broadcast}-r8-all-1@{1,3,8,64} co_{sum,broadcast}-r8-all-8192@{3,8,64}
rows co_sum-r8-{root,team,teamroot}-1000@8 co_broadcast-r8-team-1000@8 co_sum-r8-team-1@64
