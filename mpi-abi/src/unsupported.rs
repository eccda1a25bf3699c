//! The functions that programs and bindings need in order to load, and that this library does not have.

use mpi_core::mpi::{Class, Error, Result};

use crate::export::functions;

fn refuse() -> Result<()> {
    Err(Error::new(Class::UnsupportedOperation, "this library is a subset of MPI"))
}

/// In C's calling convention, a function may ignore its arguments.
macro_rules! unsupported {
    ($($name:ident)*) => {
        $(functions!(fn $name() anytime { refuse() });)*
    };
}

unsupported! {
    Add_error_class Add_error_code Add_error_string Address Allgather_init Allgatherv_init Allreduce_init Alltoall_init
    Alltoallv_init Alltoallw_init Barrier_init Bcast_init Bsend Bsend_init Buffer_attach Buffer_detach Cart_map
    Close_port Comm_accept Comm_connect Comm_create_from_group Comm_idup Comm_idup_with_info Comm_join Errhandler_create
    Errhandler_get Errhandler_set Exscan_init Gather_init Gatherv_init Graph_create Graph_get Graph_map Graph_neighbors
    Graph_neighbors_count Graphdims_get Grequest_complete Grequest_start Group_from_session_pset Iallgather Iallgatherv
    Iallreduce Ialltoall Ialltoallv Ialltoallw Ibarrier Ibcast Ibsend Iexscan Igather Igatherv Ineighbor_allgather
    Ineighbor_allgatherv Ineighbor_alltoall Ineighbor_alltoallv Ineighbor_alltoallw Info_create_env
    Intercomm_create_from_groups Ireduce Ireduce_scatter Ireduce_scatter_block Iscan Iscatter Iscatterv Isendrecv
    Isendrecv_replace Lookup_name Neighbor_allgather_init Neighbor_allgatherv_init Neighbor_alltoall_init
    Neighbor_alltoallv_init Neighbor_alltoallw_init Open_port Pack_external Pack_external_size Parrived Pready
    Pready_list Pready_range Precv_init Psend_init Publish_name Reduce_init Reduce_scatter_block_init
    Reduce_scatter_init Register_datarep Scan_init Scatter_init Scatterv_init Session_call_errhandler
    Session_create_errhandler Session_finalize Session_get_errhandler Session_get_info Session_get_nth_pset
    Session_get_num_psets Session_get_pset_info Session_init Session_set_errhandler Status_set_cancelled
    Status_set_elements Status_set_elements_x Type_create_darray Type_create_f90_complex Type_create_f90_integer
    Type_create_f90_real Type_extent Type_hindexed Type_hvector Type_lb Type_struct Type_ub Unpack_external
    Unpublish_name
}
