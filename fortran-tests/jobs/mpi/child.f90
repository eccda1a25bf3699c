! A child of parent.py. Its argument is its place among the commands, and it declares an edge to the parent.
program child
  use mpi
  implicit none
  integer :: parent, merged, graph, rank, ranks, place, sources, targets, key, copy, error
  integer(MPI_ADDRESS_KIND) :: value
  logical :: flag
  character(8) :: argument

  call get_command_argument(1, argument)
  read (argument, *) place
  call MPI_Init(error)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, value, flag, error)
  if (.not. flag .or. value /= place) error stop 'the number of the command'

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, error)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, -42_MPI_ADDRESS_KIND, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  call MPI_Comm_get_attr(copy, key, value, flag, error)
  if (.not. flag .or. value /= -42) error stop 'a copied attribute'
  call MPI_Comm_free(copy, error)

  call MPI_Comm_get_parent(parent, error)
  call MPI_Intercomm_merge(parent, .true., merged, error)
  call MPI_Comm_rank(merged, rank, error)
  call MPI_Comm_size(merged, ranks, error)
  if (rank /= place + 1 .or. ranks /= 3) error stop 'the merged communicator'
  call MPI_Dist_graph_create(merged, 1, [rank], [1], [0], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, error)
  call MPI_Dist_graph_neighbors_count(graph, sources, targets, flag, error)
  if (sources /= 0 .or. targets /= 1 .or. flag) error stop 'the graph'
  call MPI_Comm_disconnect(merged, error)
  call MPI_Comm_disconnect(graph, error)
  call MPI_Comm_disconnect(parent, error)
  call MPI_Comm_get_parent(parent, error)
  if (parent /= MPI_COMM_NULL) error stop 'a parent after disconnecting'
  call MPI_Finalize(error)
end program
