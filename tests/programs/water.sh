# shellcheck shell=bash
# Simulates a small box of water with GROMACS on two ranks, and prints a checksum of where it ends.
set -e
cd "$(mktemp -d -p .)"
printf '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n' >topol.top
printf 'nsteps = 300\ndt = 0.001\ncoulombtype = reaction-field\nrcoulomb = 0.9\nrvdw = 0.9\n' >grompp.mdp
{
  gmx solvate -cs spc216 -box 4 3 3 -p topol.top -o conf.gro
  gmx grompp -maxwarn 2
  mpirun.openmpi --oversubscribe -np 2 gmx_mpi mdrun -ntomp 1 -reprod -dlb no
} >log 2>&1
cksum <confout.gro
