variable "name" {
  type = string
}

variable "ami" {
  type = string
}

variable "size" {
  type    = string
  default = "t3.small"
}

variable "vpc_id" {
  type = string
}

variable "subnet_ids" {
  type = list(string)
}
