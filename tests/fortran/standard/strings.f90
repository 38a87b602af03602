! Strings lose their trailing blanks on the way in, and are padded on the way out.
program strings
  use mpi
  implicit none
  character(len=MPI_MAX_OBJECT_NAME) :: name
  character(len=MPI_MAX_ERROR_STRING) :: message
  character(len=MPI_MAX_PROCESSOR_NAME) :: host
  character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
  character(len=MPI_MAX_INFO_KEY) :: key
  character(len=12) :: text
  character(len=4) :: packed
  integer :: info, length, class, code, ierror
  integer(kind=MPI_ADDRESS_KIND) :: position
  logical :: found

  call MPI_Init(ierror)
  name = repeat('x', len(name))
  call MPI_Comm_set_name(MPI_COMM_SELF, 'only me   ', ierror)
  call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
  call check(length == 7 .and. name == 'only me', 'a name')
  call MPI_Comm_set_name(MPI_COMM_SELF, repeat('n', MPI_MAX_OBJECT_NAME), ierror)
  call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
  call check(length == len(name) .and. verify(name, 'n') == 0, 'the longest name')

  call MPI_Info_create(info, ierror)
  call MPI_Info_set(info, '  colour ', ' deep red  ', ierror)
  call MPI_Info_get_nthkey(info, 0, key, ierror)
  call check(key == 'colour', 'a key loses its leading blanks too')
  call MPI_Info_get_valuelen(info, 'colour', length, found, ierror)
  call check(found .and. length == 8, 'and so does a value')
  text = repeat('x', len(text))
  length = len(text)
  call MPI_Info_get_string(info, 'colour', length, text, found, ierror)
  call check(found .and. length == 8 .and. text == 'deep red', 'a value')
  text = repeat('x', len(text))
  call MPI_Info_get(info, 'colour', 8, text(1:8), found, ierror)
  call check(found .and. text == 'deep redxxxx', 'nothing is written past a short string')
  call MPI_Info_get(info, 'shape', len(text), text, found, ierror)
  call check(.not. found .and. text == 'deep redxxxx', 'a missing key changes nothing')
  call MPI_Info_free(info, ierror)

  call MPI_Add_error_class(class, ierror)
  call MPI_Add_error_code(class, code, ierror)
  call MPI_Add_error_string(code, 'the mesh is torn  ', ierror)
  call MPI_Error_string(code, message, length, ierror)
  call check(length == 16 .and. message == 'the mesh is torn', 'an error string')

  call MPI_Get_processor_name(host, length, ierror)
  call check(length > 0 .and. length == len_trim(host), 'the processor''s name')
  call MPI_Get_library_version(version, length, ierror)
  call check(length > 0 .and. version(length + 1:) == '', 'the library''s version')

  ! A buffer of characters has a hidden length too.
  position = 0
  call MPI_Pack_external('external32 ', 'abcd', 4, MPI_CHARACTER, packed, &
                         4_MPI_ADDRESS_KIND, position, ierror)
  call check(position == 4 .and. packed == 'abcd', 'a string beside buffers of characters')
  call MPI_Finalize(ierror)
end program

include 'check.inc'
